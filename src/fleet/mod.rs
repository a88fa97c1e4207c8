//! What is observed: small records of nodes, policies, objects and the few pods that matter.
//!
//! Each record parses itself from the API server's JSON and skips everything else.

pub mod discovery;
mod key;
mod labels;
mod node;
mod object;
mod openshift;
mod pod;
mod policy;
mod syntax;
mod table;
mod template;
mod update;
mod workload;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use sha2::{Digest, Sha256};

pub use key::{Key, Kind};
pub use labels::Labels;
pub use node::{Cordon, Node, System, tolerates};
pub use object::{APPLIED, FIELD_MANAGER, MAPPING_IMAGE, Manager, Object};
pub use openshift::OpenShiftFacts;
pub use pod::{Origin, Pod, PodKey, PodPhase, REVISION, TASK, TEMPLATE, fingerprint};
pub use policy::{Policy, Spec};
pub use syntax::{is_label_key, is_label_value};
use table::Owner;
pub use table::{Meta, Seen, Source, Table};
pub use template::mounted_sources;
pub use update::Record;
pub use workload::{Controller, Eviction, GpuSigns, RawWorkload, Survey, Workload};

/// A node's name, shared between all that refer to it.
pub type Name = Arc<str>;

/// Everything that planning may know.
#[derive(Clone, Debug, Default)]
pub struct Fleet {
    pub nodes: Table<Name, Node>,
    pub policies: Table<Key, Policy>,
    /// DaemonSets, Services, ConfigMaps and the like, in the operands' namespaces.
    pub objects: Table<Key, Object>,
    /// DaemonSet pods and our own short-lived pods, in the operands' namespaces.
    pub pods: Table<PodKey, Pod>,
    /// The workloads of the few nodes that a rollout asked about, by vendor and node.
    pub surveys: BTreeMap<(&'static str, Name), Survey>,
    /// The kinds that cannot be seen in a namespace (empty for the whole cluster).
    pub gaps: BTreeMap<(Kind, String), Gap>,
    /// Requests that failed, by what they were aimed at.
    pub refusals: BTreeMap<String, Refusal>,
    /// Since when it has been planned for without a break, by a clock that has not jumped.
    pub watched_since: Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Gap {
    /// A list is under way, so the records are incomplete.
    Loading,
    /// The kind's CRD is not installed.
    NotInstalled,
    /// The API server's reason for not letting us read it.
    Denied(String),
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub message: String,
    pub count: u32,
    pub retry_at: Timestamp,
}

impl Fleet {
    pub fn pods_on(&self, node: &Name) -> impl Iterator<Item = (&PodKey, &Pod)> {
        let first = PodKey { node: node.clone(), uid: Box::default() };
        let node = node.clone();
        self.pods.iter_from(first).take_while(move |(key, _)| key.node == node)
    }

    /// Each template that has pods, and whether any of them is ready.
    pub fn origins(&self) -> Vec<(&Origin, bool)> {
        let mut origins = foldhash::HashMap::<_, bool>::default();
        for (_, pod) in self.pods.iter() {
            *origins.entry(&pod.origin).or_default() |= pod.ready;
        }
        origins.into_iter().map(|(origin, is_ready)| (&**origin, is_ready)).collect()
    }

    /// Whether a pod is of an operand whose name `fits`. Other people's DaemonSets have such names too.
    pub fn is_of_operand(&self, pod: &Pod, fits: fn(&str) -> bool) -> bool {
        pod.origin.daemon_set.as_deref().filter(|name| fits(name)).is_some_and(|name| {
            let daemon_set = self.objects.get(&Key::new(Kind::DaemonSet, &pod.origin.namespace, name));
            daemon_set.is_none_or(|it| it.is_ours() || it.owners.iter().any(Owner::is_policy))
        })
    }

    pub fn objects_of(&self, kind: Kind, namespace: &str) -> impl Iterator<Item = (&Key, &Object)> {
        self.objects
            .iter_from(Key::new(kind, namespace, ""))
            .take_while(move |(key, _)| key.kind == kind && key.namespace == namespace)
    }

    /// Policies of one kind that are not being deleted, oldest first.
    pub fn policies_of(&self, kind: Kind) -> Vec<(&Key, &Policy)> {
        let mut found: Vec<_> =
            self.policies.iter().filter(|(key, policy)| key.kind == kind && !policy.deleting).collect();
        found.sort_by_key(|(key, policy)| (policy.created, *key));
        found
    }

    /// Why the DaemonSet controller last failed to make one of a DaemonSet's pods, in the API server's words.
    pub fn pod_refusal(&self, namespace: &str, daemon_set: &str) -> Option<&str> {
        let uid = &self.objects.get(&Key::new(Kind::DaemonSet, namespace, daemon_set))?.uid;
        // An Event's name ends in the time when it was made.
        let events = self.objects_of(Kind::Event, namespace).filter_map(|(_, event)| event.report.as_ref());
        events.filter(|report| report.about == *uid).last().map(|report| report.message.as_str())
    }

    /// The namespaces in which we may not read a kind.
    pub fn denied(&self, kind: Kind) -> impl Iterator<Item = &str> {
        let denials =
            self.gaps.iter().filter(move |(scope, gap)| scope.0 == kind && matches!(gap, Gap::Denied(_)));
        denials.map(|(scope, _)| scope.1.as_str())
    }

    pub fn gap(&self, kind: Kind, namespace: &str) -> Option<&Gap> {
        self.gaps.get(&(kind, namespace.to_owned()))
    }
}

/// A short hash that is the same in every release. Driver revisions are stored under it, so a
/// change here restarts every driver.
pub fn digest(value: &impl serde::Serialize) -> String {
    let json = serde_json::to_vec(value).expect("our own values serialise");
    hex::encode(&Sha256::digest(json)[..8])
}

//! The vendor-neutral result of reading a policy: objects to apply, drivers, and the nodes served.

mod driver;
mod json;
mod names;
mod node_patch;
mod not_in_effect;
pub mod pod;
mod problem;
mod reboot;
mod removal;
pub mod repair;
mod selector;
mod upgrade;
mod vendor;
mod window;

use std::collections::BTreeMap;

use jiff::SignedDuration;
use k8s_openapi::api::apps::v1::DaemonSet;
use k8s_openapi::api::core::v1::Toleration;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use driver::{Driver, DriverIdentity, Mount, Proof, StoredDriver};
pub use json::{from_json, identify, push, to_json};
pub use names::bounded_name;
pub use node_patch::NodePatch;
pub use not_in_effect::not_in_effect;
pub use problem::Problem;
pub use reboot::reboot_pod;
pub use removal::{Drain, PodWait, Removal, time_limit};
use repair::Repair;
pub use selector::parse_selector;
pub use upgrade::{Upgrade, VendorUpgrade, annotation};
pub use vendor::{DriverNames, Health, NodeDriver, Progress, Vendor};

use crate::fleet::{Fleet, Gap, Key, Kind, Name, Object, Policy, TEMPLATE, digest, mounted_sources};

/// Keeps DaemonSets' pods that use a GPU off a node during its upgrade. Our own pods tolerate it.
pub const UPGRADE_TAINT: &str = "gpu-operator.dev/upgrade";

/// The default of [`Site::startup_taint`].
pub const STARTUP_TAINT: &str = "gpu-operator.dev/startup";

pub const POSTPONEMENT: SignedDuration = SignedDuration::from_mins(10);

/// What a vendor's module is given.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub fleet: &'a Fleet,
    /// The operator's own namespace.
    pub namespace: &'a str,
    pub operator_image: &'a str,
    /// The key of the taint that new nodes may come with, until their GPUs can be used.
    pub startup_taint: &'a str,
    /// Those of the operator's own `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` that are set.
    pub proxy: &'a [(&'static str, String)],
}

/// What a vendor's module returns.
#[derive(Default)]
pub struct Stacks<'a> {
    /// One for each policy. No two name the same object, or want a driver on the same node.
    pub stacks: Vec<Stack<'a>>,
    /// The vendor's labels and annotations, for only those nodes that need a change.
    pub patches: BTreeMap<Name, NodePatch>,
    /// Changes to make only once they have been wanted for [`POSTPONEMENT`] on end.
    pub postponed: BTreeMap<Name, NodePatch>,
}

/// What one policy asks for.
pub struct Stack<'a> {
    pub fleet: &'a Fleet,
    pub key: &'a Key,
    pub policy: &'a Policy,
    /// Where the operands run.
    pub namespace: &'a str,
    pub operator_namespace: &'a str,
    /// Everything to apply but the drivers. What the policy owns beyond this is deleted, unless
    /// the stack is [`Self::incomplete`].
    pub objects: BTreeMap<Key, Value>,
    pub operands: Vec<Operand>,
    /// Set on the namespace, and never removed.
    pub namespace_labels: BTreeMap<String, String>,
    /// One for each pool, and one for each other version that a node has inherited.
    pub drivers: Vec<Driver>,
    pub nodes: BTreeMap<Name, Member>,
    pub upgrade: Upgrade,
    /// Absent when repairs are off.
    pub repair: Option<Repair>,
    pub problems: Vec<Problem>,
    pub not_in_effect: Vec<String>,
    /// The keys of the taints that all of its pods tolerate.
    pub tolerated: Vec<String>,
}

/// A node that a policy serves.
#[derive(Clone, Copy, Debug, Default)]
pub struct Member {
    pub driver: Wish,
    /// The vendor's validator runs here, so an upgrade waits for it.
    pub validated: bool,
    /// The vendor's operator has loaded this very driver, and left no pod to show it.
    pub is_inherited: bool,
    /// The policy only runs an operand here, by a selector of that operand's own.
    pub is_guest: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Wish {
    /// No driver of ours. One that is there goes once the node has no GPU user.
    #[default]
    None,
    /// Whatever is there stays, as the policy cannot say what should be.
    Hold,
    /// An index into [`Stack::drivers`].
    Driver(usize),
}

/// What tells whether a DaemonSet is ready on a node.
#[derive(Clone, Debug)]
pub struct Operand {
    pub name: String,
    pub node_selector: BTreeMap<String, String>,
    pub tolerations: Vec<Toleration>,
    /// The [`TEMPLATE`] hash that its pods must reach; none if they are replaced only by hand.
    pub template: Option<String>,
}

impl<'a> Stack<'a> {
    pub fn new(site: Site<'a>, key: &'a Key, policy: &'a Policy, namespace: &'a str) -> Self {
        Self {
            fleet: site.fleet,
            key,
            policy,
            namespace,
            operator_namespace: site.namespace,
            objects: BTreeMap::new(),
            operands: Vec::new(),
            namespace_labels: BTreeMap::new(),
            drivers: Vec::new(),
            nodes: BTreeMap::new(),
            upgrade: Upgrade::default(),
            repair: None,
            problems: Vec::new(),
            not_in_effect: Vec::new(),
            tolerated: vec![UPGRADE_TAINT.into(), site.startup_taint.into()],
        }
    }

    pub fn spec<T: DeserializeOwned + Default>(&self) -> Result<T, Problem> {
        self.policy.spec.parse().map_err(|cause| Problem::new("InvalidSpec", cause))
    }

    /// Keeps the value, or records the problem and gives `None`.
    pub fn attempt<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.report(problem)).ok()
    }

    pub fn report(&mut self, problem: Problem) {
        if problem.node.is_some() || !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// Adds a driver, unless it is there already.
    pub fn want(&mut self, driver: Driver) -> Wish {
        let same = self.drivers.iter().position(|known| known.identity == driver.identity);
        Wish::Driver(same.unwrap_or_else(|| {
            self.drivers.push(driver);
            self.drivers.len() - 1
        }))
    }

    /// Whether the node gets its driver from this policy, or keeps the one that it has.
    pub fn has_driver_on(&self, node: &Name) -> bool {
        self.nodes.get(node).is_some_and(|member| member.driver != Wish::None)
    }

    /// Part of the policy could not be rendered, so a missing object does not mean an unwanted one.
    pub fn incomplete(&self) -> bool {
        self.problems.iter().any(|problem| problem.node.is_none())
    }

    /// The user's ConfigMap or Secret that `spec.<field>` names.
    pub fn source(&self, kind: Kind, name: &str, field: &str) -> Result<&'a Object, Problem> {
        let key = Key::new(kind, self.namespace, name);
        let missing =
            || Problem::missing(key.clone(), None, format!("spec.{field} names {key}, which does not exist"));
        self.fleet.objects.get(&key).ok_or_else(missing)
    }

    /// Adds an object other than a DaemonSet. Type, name, namespace and owner are filled in. One
    /// whose CRD is not installed is left out until it is.
    pub fn add(&mut self, kind: Kind, name: &str, body: impl Serialize) {
        let namespace = if kind == Kind::RuntimeClass { "" } else { self.namespace };
        let key = Key::new(kind, namespace, name);
        match self.fleet.gap(kind, namespace) {
            Some(Gap::NotInstalled) => self.not_in_effect.push(format!("{key} (its CRD is not installed)")),
            Some(Gap::Denied(cause)) => self.report(Problem::new("MissingRights", cause)),
            Some(Gap::Loading) | None => {
                let body = self.owned(&key, to_json(body));
                self.objects.insert(key, body);
            }
        }
    }

    /// Adds an operand, whose pods roll when its template or any configuration it mounts changes.
    pub fn add_daemon_set(&mut self, daemon_set: DaemonSet) {
        let name = daemon_set.metadata.name.clone().unwrap_or_default();
        let mut body = to_json(daemon_set);
        let by_hand = body["spec"]["updateStrategy"]["type"] == "OnDelete";
        let template = &mut body["spec"]["template"];
        self.tolerate_our_taints(&mut template["spec"]);
        let contents: Vec<_> = mounted_sources(template)
            .into_iter()
            .map(|(kind, name)| {
                let key = Key::new(kind, self.namespace, name);
                match self.objects.get(&key) {
                    Some(ours) => Some(digest(&ours["data"])),
                    None => self.fleet.objects.get(&key).map(|source| source.digest.clone()),
                }
            })
            .collect();
        let hash = digest(&(&template, contents));
        template["metadata"]["annotations"][TEMPLATE] = json!(hash);
        self.operands.push(Operand {
            name: name.clone(),
            node_selector: from_json(&template["spec"]["nodeSelector"]),
            tolerations: from_json(&template["spec"]["tolerations"]),
            template: (!by_hand).then_some(hash),
        });
        self.add(Kind::DaemonSet, &name, body);
    }

    pub fn tolerate_our_taints(&self, pod_spec: &mut Value) {
        for key in &self.tolerated {
            push(&mut pod_spec["tolerations"], json!({"key": key, "operator": "Exists"}));
        }
    }

    /// Completes an object's identity and makes the policy its controller.
    pub fn owned(&self, key: &Key, mut body: Value) -> Value {
        identify(key, &mut body);
        body["metadata"]["ownerReferences"] = json!([self.owner_reference()]);
        body
    }

    pub fn owner_reference(&self) -> Value {
        let Key { kind, name, .. } = self.key;
        json!({
            "apiVersion": kind.api_version(), "kind": kind.name(), "name": name,
            "uid": self.policy.uid, "controller": true,
        })
    }
}

//! What planning asks the controller to do. Each action is safe alone: any of a plan's actions
//! may be dropped, repeated or reordered.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

use crate::fleet::{Key, Name, PodKey, Refusal};
use crate::stack::{DriverNames, Mount, NodePatch};

#[derive(Clone, Debug)]
pub enum Action {
    /// Server-side apply. With `reclaim`, what was added by hand or by the vendor's operator is removed too.
    Apply {
        key: Key,
        body: Value,
        reclaim: bool,
    },
    /// Makes the copy, unless the source has changed meanwhile.
    Copy(Mount),
    /// A merge patch.
    Patch {
        key: Key,
        patch: Value,
    },
    Delete {
        key: Key,
        uid: String,
    },
    /// Has no effect if the node's record has changed since `version`.
    PatchNode {
        node: Name,
        version: u64,
        patch: NodePatch,
        events: Vec<Event>,
    },
    CreatePod {
        key: Key,
        body: Value,
    },
    DeletePod {
        key: Key,
        pod: PodKey,
    },
    /// Lists a node's pods.
    Survey {
        names: &'static DriverNames,
        node: Name,
        version: u64,
        with_bystanders: bool,
    },
    /// Marks the survey outdated once these pods are gone or finished.
    Await {
        vendor: &'static str,
        node: Name,
        uids: BTreeSet<String>,
    },
    ForgetSurvey {
        vendor: &'static str,
        node: Name,
    },
    Evict {
        vendor: &'static str,
        node: Name,
        pod: Key,
        uid: String,
        dry_run: bool,
        /// In place of the pod's own grace period.
        grace_seconds: Option<u64>,
    },
    /// Of a policy that is being deleted, which the API server lets nobody add one to.
    SetFinalizers {
        key: Key,
        uid: String,
        finalizers: Vec<String>,
    },
    /// A merge patch for the status subresource. One that is not `urgent` only moves counts.
    WriteStatus {
        key: Key,
        patch: Value,
        urgent: bool,
        events: Vec<Event>,
    },
}

/// Published once the write that it describes has succeeded.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// How its name begins, where a vendor's users look for that.
    pub name: Option<String>,
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

impl Event {
    pub fn new(warning: bool, reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { name: None, warning, reason: reason.into(), message: message.into() }
    }
}

impl Action {
    /// This action's description and its last failure, if it has one.
    pub fn refusal<'a>(&self, refusals: &'a BTreeMap<String, Refusal>) -> Option<(&'a String, &'a Refusal)> {
        if refusals.is_empty() { None } else { refusals.get_key_value(&self.describe()) }
    }

    /// What the action does, in words. Failures are remembered under it.
    pub fn describe(&self) -> String {
        match self {
            Self::Apply { key, .. } => format!("apply {key}"),
            Self::Copy(mount) => format!("copy {}", mount.source),
            Self::Patch { key, .. } | Self::SetFinalizers { key, .. } => format!("patch {key}"),
            Self::Delete { key, .. } | Self::DeletePod { key, .. } => format!("delete {key}"),
            Self::PatchNode { node, .. } => format!("patch Node {node}"),
            Self::CreatePod { key, .. } => format!("create {key}"),
            Self::Survey { node, .. } => format!("list the pods of Node {node}"),
            Self::Await { node, .. } => format!("watch the pods of Node {node}"),
            Self::ForgetSurvey { node, .. } => format!("forget the pods of Node {node}"),
            Self::Evict { pod, .. } => format!("evict {pod}"),
            Self::WriteStatus { key, .. } => format!("write the status of {key}"),
        }
    }
}

/// A plan under construction.
#[derive(Debug, Default)]
pub struct Draft {
    /// Each with the policy in whose status a failure should show.
    pub actions: Vec<(Option<Key>, Action)>,
    /// The policy on whose behalf actions are being added.
    pub policy: Option<Key>,
    /// Gathered here so that all changes to a node take one write.
    pub nodes: BTreeMap<Name, (NodePatch, Vec<Event>)>,
    /// Nodes whose write should wait a pass, because there will be more to it.
    pub deferred: BTreeSet<Name>,
    /// The next deadline.
    pub wake_at: Option<Timestamp>,
}

impl Draft {
    pub fn push(&mut self, action: Action) {
        self.actions.push((self.policy.clone(), action));
    }

    pub fn patch_node(&mut self, node: &Name, patch: NodePatch, event: Option<Event>) {
        if !patch.is_empty() {
            let (merged, events) = self.nodes.entry(node.clone()).or_default();
            merged.merge(patch);
            events.extend(event);
        }
    }

    /// Whether `deadline` has come. If not, another pass is asked for then.
    pub fn is_due(&mut self, deadline: Timestamp, now: Timestamp) -> bool {
        if deadline > now {
            self.wake_at = Some(self.wake_at.map_or(deadline, |earlier| earlier.min(deadline)));
        }
        deadline <= now
    }
}

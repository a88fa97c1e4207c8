//! The names by which one vendor differs from the other.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::repair::RepairNames;
use super::{Site, Stack, Stacks};
use crate::fleet::{GpuSigns, Kind, Name, Node};

pub struct Vendor {
    /// As in `--vendors`.
    pub name: &'static str,
    /// The kinds to watch in the whole cluster: its policies, and any cluster-scoped objects.
    pub cluster_kinds: &'static [Kind],
    /// The Lease that the vendor's own operator holds while it runs.
    pub rival_lease: &'static str,
    /// The finalizer that it leaves on its policies.
    pub rival_finalizer: Option<&'static str>,
    /// Turns the vendor's policies into stacks.
    pub stacks: for<'a> fn(Site<'a>) -> Stacks<'a>,
    /// The vendor's own status fields, as an object to merge beside ours.
    pub status: fn(&Stack, &Health) -> Value,
    /// Reasons of a true Ready condition.
    pub ready_reason: &'static str,
    pub no_nodes_reason: &'static str,
    pub driver: DriverNames,
}

/// What the rollout and repairs read and write for one vendor.
#[derive(Debug)]
pub struct DriverNames {
    pub vendor: &'static str,
    pub signs: GpuSigns,
    /// Node label that names the node's driver DaemonSet.
    pub pin_label: &'static str,
    /// Node annotation that holds an upgrade's state.
    pub state_annotation: &'static str,
    /// The vendor's node label for that state, and its words.
    pub progress_label: &'static str,
    pub progress_value: fn(Progress) -> &'static str,
    /// Node label, `true` to be passed over.
    pub skip_label: &'static str,
    /// Pod label, `true` to be spared by a drain.
    pub drain_skip_label: Option<&'static str>,
    /// Node annotation, `true` to start this node now.
    pub requested_annotation: &'static str,
    /// Node annotation set by a driver that will not load until the node is empty.
    pub safe_load_annotation: Option<&'static str>,
    /// The vendor's own taint, which a node has for as long as we keep it cordoned.
    pub taint: Option<&'static str>,
    /// By hand, a node is upgraded by deleting its driver's pod.
    pub starts_on_pod_deletion: bool,
    /// The driver's pod unloads a driver that the node came with.
    pub replaces_host_driver: bool,
    /// Node label that names the GPU model.
    pub model_label: &'static str,
    /// Labels that every driver pod of this vendor has, whoever made it.
    pub driver_pod_label: (&'static str, &'static str),
    /// Whether the DaemonSet of this name shows, by being ready, that a node's GPUs work.
    pub is_validator: fn(&str) -> bool,
    /// Node label that is there while GPUs are handed out by claims, and so are not allocatable.
    pub dra_label: Option<&'static str>,
    /// Whether discovery's labels show one of this vendor's GPUs.
    pub has_gpu: fn(&Node) -> bool,
    pub event_reason: &'static str,
    pub repair: RepairNames,
}

impl DriverNames {
    /// Node annotation that says why the node was handed back with its driver unchanged.
    pub fn setback_annotation(&self) -> String {
        [self.state_annotation, "-setback"].concat()
    }

    /// Taint that an idle node has for a moment before its driver is removed.
    pub fn fence_taint(&self) -> String {
        [self.pin_label, "-removal"].concat()
    }
}

/// Where a node stands, for the vendor's state label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    Done,
    Required,
    WaitingForJobs,
    Evicting,
    Draining,
    Rebooting,
    Installing,
    Validating,
    Failed,
}

/// How a stack is doing.
#[derive(Debug, Default)]
pub struct Health {
    pub ready: bool,
    /// For each operand's DaemonSet, the nodes that should run it and those where it is ready.
    pub operands: BTreeMap<String, (u32, u32)>,
    /// The nodes that have, or are to have, a driver of ours.
    pub drivers: BTreeMap<Name, NodeDriver>,
}

/// How one node's driver is doing.
#[derive(Clone, Copy, Debug, Default)]
pub struct NodeDriver {
    /// When its pod was made, if that is ready.
    pub ready_since: Option<Timestamp>,
    /// When the node was cordoned, if it is in mid-upgrade.
    pub upgrade_started: Option<Timestamp>,
}

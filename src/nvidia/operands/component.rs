//! What each operand says of itself.

use crate::api::nvidia::{ClusterPolicySpec, Workload};
use crate::nvidia::context::Context;
use crate::stack::pod::Pods;
use crate::stack::{Problem, Stack};

pub struct Component {
    /// The node label that its DaemonSet selects.
    pub gate: &'static str,
    /// The nodes of these get the gate, whether or not the operand is on.
    pub workloads: &'static [Workload],
    /// Whether the policy has it on.
    pub runs: fn(&ClusterPolicySpec) -> bool,
    /// Adds what goes with its DaemonSet, such as a Service.
    pub objects: Option<fn(&mut Stack, &ClusterPolicySpec)>,
    pub pods: fn(&Context) -> Result<Pods, Problem>,
    pub spread: Spread,
}

/// How many DaemonSets it gets when nodes are of several platforms.
#[derive(PartialEq)]
pub enum Spread {
    /// One, unless its pods differ between them.
    Together,
    /// One for each, as it must not start, even for a moment, on the first node of a new platform.
    Apart,
}

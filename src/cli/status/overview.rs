//! The fleet at a glance. Conditions, counts and blockers are the operator's own, from each policy's status.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::advice::advice;
use super::node::NodeDriver;
use crate::api::status::{NodeCounts, RepairStatus, RolloutPhase, RolloutStatus};
use crate::api::time::transition;
use crate::cli::cluster::Target;
use crate::cli::output::{SHOWN, count};
use crate::cli::snapshot::Snapshot;
use crate::fleet::{Name, Policy};
use crate::rollout::forecast::removals;
use crate::stack::{DriverIdentity, StoredDriver};

/// The estimate goes by the pace of this many of the latest nodes, so that an old pause does not count.
const PACE_NODES: usize = 50;

#[derive(Serialize)]
pub struct Overview {
    pub policies: Vec<PolicyStatus>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub now: Timestamp,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PolicyStatus {
    pub kind: &'static str,
    pub name: String,
    /// Ready, NotReady, Stalled, or Pending until the operator has seen the latest spec.
    pub state: &'static str,
    pub nodes: NodeCounts,
    /// How many nodes have each version.
    pub drivers: BTreeMap<String, usize>,
    pub rollout: Option<RolloutStatus>,
    pub seconds_left: Option<i64>,
    pub upgrading: BTreeMap<Name, NodeDriver>,
    pub repair: Option<RepairStatus>,
    pub operands: Vec<OperandStatus>,
    pub blockers: Vec<Blocker>,
    pub not_in_effect: Vec<String>,
}

#[derive(Serialize)]
pub struct OperandStatus {
    pub name: String,
    pub image: String,
    pub wanted: u64,
    pub ready: u64,
    pub updated: u64,
}

#[derive(Serialize)]
pub struct Blocker {
    pub node: Option<String>,
    pub reason: String,
    pub message: String,
    pub since: Timestamp,
    pub advice: Option<&'static str>,
}

impl super::Status for Overview {
    fn is_ready(&self) -> bool {
        !self.policies.is_empty() && self.policies.iter().all(|policy| policy.state == "Ready")
    }
}

impl Overview {
    pub fn new(snapshot: &Snapshot, daemon_sets: &[Value], target: &Target, now: Timestamp) -> Self {
        let mut overview = Self { policies: Vec::new(), warnings: Vec::new(), now };
        for (install, all) in snapshot.stacks() {
            let stored = StoredDriver::all(&snapshot.fleet, install.vendor.name);
            let stacks: Vec<_> =
                all.stacks.iter().filter(|stack| target.covers(stack.key, stack.policy)).collect();
            if !stacks.is_empty() && !install.is_running() {
                let vendor = install.vendor.name;
                overview
                    .warnings
                    .push(format!("no operator pod serves {vendor}, so this may be out of date"));
            }
            let unwanted = removals(&install.vendor.driver, &all.stacks, &snapshot.fleet);
            let unwanted: Vec<&str> = unwanted.into_iter().map(|name| &**name).collect();
            if !unwanted.is_empty() {
                overview.warnings.push(format!(
                    "a driver that no policy wants stays on {} until no pod there uses a GPU: {}",
                    count(unwanted.len(), "node"),
                    unwanted[..unwanted.len().min(SHOWN)].join(", "),
                ));
            }
            for stack in stacks {
                let is_its = |name: &Name| {
                    let driver = NodeDriver::on(stack.fleet, &install.vendor.driver, &stored, name)?;
                    (driver.owner.is_none() || driver.owner == Some(stack.policy.uid.clone()))
                        .then(|| (name.clone(), driver))
                };
                let mut drivers: BTreeMap<_, _> = stack.nodes.keys().filter_map(is_its).collect();
                let mut versions = BTreeMap::new();
                drivers.values().for_each(|driver| *versions.entry(driver.version.clone()).or_default() += 1);
                let status = stack.policy.common_status();
                let finished = drivers.values().filter_map(|driver| driver.done_at).collect();
                let seconds_left =
                    status.rollout.as_ref().and_then(|rollout| estimate(rollout, finished, now));
                drivers.retain(|_, driver| driver.step.is_some());
                overview.policies.push(PolicyStatus {
                    kind: stack.key.kind.name(),
                    name: stack.key.path(),
                    state: match status.observed_generation {
                        seen if seen != Some(stack.policy.generation) => "Pending",
                        _ if status.holds("Stalled") => "Stalled",
                        _ if status.holds("Ready") => "Ready",
                        _ => "NotReady",
                    },
                    nodes: status.nodes,
                    drivers: versions,
                    rollout: status.rollout.map(|rollout| RolloutStatus { blockers: Vec::new(), ..rollout }),
                    seconds_left,
                    upgrading: drivers,
                    repair: status.repair,
                    operands: daemon_sets.iter().filter_map(|found| operand(found, stack.policy)).collect(),
                    blockers: blockers(stack.policy),
                    not_in_effect: status.not_in_effect,
                });
            }
        }
        if overview.policies.is_empty() {
            overview
                .warnings
                .push(format!("there is no ClusterPolicy, NVIDIADriver or DeviceConfig{}", target.place()));
        }
        overview
    }
}

/// The rollout's blockers, after the cause of not being Ready if that is another.
pub fn blockers(policy: &Policy) -> Vec<Blocker> {
    let status = policy.common_status();
    let listed = status.rollout.unwrap_or_default().blockers;
    let unready = status.conditions.into_iter().find(|it| it.type_ == "Ready" && it.status == "False");
    let unready = unready.filter(|it| listed.iter().all(|blocker| blocker.reason != it.reason));
    let causes = unready.map(|it| (None, it.reason.clone(), it.message.clone(), transition(&it))).into_iter();
    (causes.chain(listed.into_iter().map(|it| (it.node, it.reason, it.message, it.since.0))))
        .map(|(node, reason, message, since)| Blocker {
            advice: advice(&reason),
            node,
            reason,
            message,
            since,
        })
        .collect()
}

/// `None` for a driver, for another policy's DaemonSet, and for one that no node needs.
fn operand(daemon_set: &Value, policy: &Policy) -> Option<OperandStatus> {
    let metadata = &daemon_set["metadata"];
    let is_its = metadata["ownerReferences"].as_array()?.iter().any(|owner| owner["uid"] == *policy.uid);
    let count = |field: &str| daemon_set["status"][field].as_u64().unwrap_or(0);
    let image = daemon_set["spec"]["template"]["spec"]["containers"][0]["image"].as_str()?;
    let status = OperandStatus {
        name: metadata["name"].as_str()?.into(),
        image: image.into(),
        wanted: count("desiredNumberScheduled"),
        ready: count("numberReady"),
        updated: count("updatedNumberScheduled"),
    };
    (is_its && status.wanted > 0 && metadata["annotations"][DriverIdentity::ANNOTATION].is_null())
        .then_some(status)
}

/// `finished` holds when each node that is done got its driver.
fn estimate(rollout: &RolloutStatus, mut finished: Vec<Timestamp>, now: Timestamp) -> Option<i64> {
    finished.sort();
    let latest = &finished[finished.len().saturating_sub(PACE_NODES)..];
    let taken = now.duration_since(*latest.first()?).as_secs().max(1);
    let left = i64::from(rollout.pending + rollout.in_progress);
    (rollout.phase == RolloutPhase::Progressing && left > 0).then(|| taken * left / latest.len() as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_goes_by_the_latest_nodes_and_only_while_the_rollout_moves() {
        let minute = |minute: i64| Timestamp::from_second(60 * minute).unwrap();
        let rollout = |phase| RolloutStatus { phase, pending: 9, in_progress: 1, ..RolloutStatus::default() };
        let finished: Vec<_> = [0].into_iter().chain(1000..1050).map(minute).collect();
        assert_eq!(estimate(&rollout(RolloutPhase::Progressing), finished.clone(), minute(1050)), Some(600));
        assert_eq!(estimate(&rollout(RolloutPhase::Paused), finished, minute(1050)), None);
        assert_eq!(estimate(&rollout(RolloutPhase::Progressing), Vec::new(), minute(1050)), None);
    }
}

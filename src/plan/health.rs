//! Whether each node runs what its stack wants there.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::action::Draft;
use crate::api::status::NodeCounts;
use crate::api::time::transition;
use crate::fleet::{Name, Node, Pod};
use crate::rollout::Outcome;
use crate::stack::{DriverNames, Operand, Stack};

/// Stands for whichever DaemonSet a node is pinned to.
const DRIVER: &str = "the driver";

#[derive(Default)]
pub struct Readiness {
    pub nodes: NodeCounts,
    /// Nodes that count against Ready.
    pub unready: usize,
    /// What is wrong on the most telling of them.
    pub cause: Option<String>,
    /// For each operand, the nodes that should run it and those where it is ready.
    pub operands: BTreeMap<String, (u32, u32)>,
}

/// `unlabelled` are the nodes that still lack a label that an operand selects.
pub fn assess(
    stack: &Stack,
    driver_names: &DriverNames,
    rollout: &Outcome,
    unlabelled: &BTreeSet<Name>,
    now: Timestamp,
    draft: &mut Draft,
) -> Readiness {
    let drivers: BTreeMap<&Name, Option<&Pod>> =
        rollout.unready.iter().map(|(node, pod)| (node, pod.as_ref())).collect();
    let unserved: BTreeSet<&Name> =
        stack.problems.iter().filter_map(|problem| problem.node.as_ref()).collect();
    let ready_since = ready_since(stack);
    // A node that has just joined, or just got a new driver, has time to come up.
    let grace = |name: &Name, node: &Node, lacking: &[(&str, Option<&Pod>)]| {
        let is_starting =
            node.ready && lacking.iter().all(|(_, pod)| pod.is_none_or(|pod| pod.trouble.is_none()));
        let began = rollout
            .drivers
            .get(name)
            .and_then(|driver| driver.ready_since)
            .filter(|_| is_starting)
            .map_or(node.created, |since| node.created.max(since));
        Some(began + stack.upgrade.timeout)
            .filter(|until| *until > now && ready_since.is_some_and(|since| began >= since))
    };
    let mut counts = vec![(0, 0); stack.operands.len()];
    let mut readiness = Readiness::default();
    let (mut best_rank, mut newcomers) = (0, Vec::new());
    for name in stack.nodes.keys() {
        let Some(node) = stack.fleet.nodes.get(name) else { continue };
        let pods: Vec<&Pod> = stack.fleet.pods_on(name).map(|(_, pod)| pod).collect();
        let mut lacking: Vec<(&str, Option<&Pod>)> =
            drivers.get(name).map(|pod| (DRIVER, *pod)).into_iter().collect();
        for (operand, (wanted, ready)) in
            stack.operands.iter().zip(&mut counts).filter(|(operand, _)| runs_on(operand, node))
        {
            let pod = pods
                .iter()
                .copied()
                .find(|pod| pod.belongs_to(stack.namespace, &operand.name) && !pod.terminating);
            *wanted += 1;
            *ready += u32::from(pod.is_some_and(|pod| pod.ready));
            if !pod.is_some_and(|pod| {
                pod.ready && operand.template.as_ref().is_none_or(|hash| *hash == pod.origin.hash)
            }) {
                lacking.push((&operand.name, pod));
            }
        }
        readiness.nodes.total += 1;
        // A large fleet always has a node in repair, so that does not count against Ready.
        if rollout.in_repair.contains(name) {
            continue;
        }
        if lacking.is_empty() && node.ready && !unlabelled.contains(name) && !unserved.contains(name) {
            readiness.nodes.ready += 1;
        } else if let Some(until) = grace(name, node, &lacking) {
            newcomers.push(until);
        } else if rollout.drivers.get(name).is_none_or(|driver| driver.upgrade_started.is_none()) {
            readiness.unready += 1;
            let worst =
                lacking.iter().rev().max_by_key(|(_, pod)| pod.is_some_and(|pod| pod.trouble.is_some()));
            let rank = 1 + usize::from(
                !node.ready || worst.is_some_and(|(_, pod)| pod.is_some_and(|pod| pod.trouble.is_some())),
            );
            if rank > best_rank {
                best_rank = rank;
                readiness.cause =
                    Some(format!("node {name}: {}", describe(stack, driver_names, node, worst.copied())));
            }
        }
    }
    newcomers.into_iter().min().map(|deadline| draft.is_due(deadline, now));
    readiness.operands = stack.operands.iter().map(|operand| operand.name.clone()).zip(counts).collect();
    readiness
}

/// Since when the policy has been Ready as it now stands.
fn ready_since(stack: &Stack) -> Option<Timestamp> {
    let status = stack.policy.common_status();
    let ready = status
        .conditions
        .iter()
        .find(|condition| condition.type_ == "Ready" && condition.status == "True")?;
    (status.observed_generation == Some(stack.policy.generation)).then_some(transition(ready))
}

fn runs_on(operand: &Operand, node: &Node) -> bool {
    node.labels.matches(&operand.node_selector) && node.taint_against(&operand.tolerations).is_none()
}

fn describe(
    stack: &Stack,
    names: &DriverNames,
    node: &Node,
    lacking: Option<(&str, Option<&Pod>)>,
) -> String {
    match lacking {
        _ if !node.ready => "the node is not Ready".into(),
        None => "it is not set up yet".into(),
        Some((operand, None)) => {
            let pin = node.labels.get(names.pin_label).filter(|_| operand == DRIVER);
            let refusal = stack.fleet.pod_refusal(stack.namespace, pin.unwrap_or(operand));
            format!(
                "{operand} has no pod{}",
                refusal.map(|refusal| format!(": {refusal}")).unwrap_or_default()
            )
        }
        Some((_, Some(pod))) if pod.ready => format!("pod {} is yet to be replaced", pod.name),
        Some((_, Some(pod))) => pod.describe(),
    }
}

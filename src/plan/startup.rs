//! Lifts the taint that an autoscaler gives a new node, once the node's GPUs can be used.

use std::collections::BTreeMap;

use crate::action::Action;
use crate::fleet::{Fleet, Name, Node};
use crate::rollout::Outcome;
use crate::stack::{DriverNames, Member, NodePatch, Site, Stack, Vendor, Wish};

/// The nodes that have the taint. Each needs the consent of every stack that serves it, of either vendor.
pub struct Starting<'a> {
    vendors: &'a [&'static Vendor],
    fleet: &'a Fleet,
    key: &'a str,
    /// `None` while no stack serves the node.
    is_up: BTreeMap<&'a Name, (&'a Node, Option<bool>)>,
}

impl<'a> Starting<'a> {
    pub fn find(vendors: &'a [&'static Vendor], Site { fleet, startup_taint: key, .. }: Site<'a>) -> Self {
        let tainted = fleet.nodes.iter().filter(|(_, node)| node.taints.iter().any(|taint| taint.key == key));
        Self { vendors, fleet, key, is_up: tainted.map(|(name, node)| (name, (node, None))).collect() }
    }

    /// Asks all of one vendor's stacks.
    pub fn consult(&mut self, names: &DriverNames, stacks: &[Stack], rollouts: &[Outcome]) {
        for (name, (node, is_up)) in &mut self.is_up {
            // A policy with a wide selector also serves nodes that have only the other vendor's GPUs.
            let mut vendors = self.vendors.iter().map(|vendor| &vendor.driver);
            let has_gpu = (names.has_gpu)(node);
            if !has_gpu && vendors.any(|other| (other.has_gpu)(node)) {
                continue;
            }
            let consents = stacks.iter().zip(rollouts).filter_map(|(stack, rollout)| {
                let member = stack.nodes.get(*name)?;
                let is_validated = !member.validated || is_validated(names, stack, name);
                Some(
                    node.ready
                        && has_driver(member, name, rollout)
                        && is_validated
                        && offers_gpus(names, node),
                )
            });
            // A policy that cannot be read takes on no node, and may well be meant for this one.
            let is_unserved = has_gpu && stacks.iter().any(Stack::incomplete);
            let consent = consents.min().or(is_unserved.then_some(false));
            *is_up = consent.into_iter().chain(*is_up).min();
        }
    }

    /// Taints are written as a whole list, so a node with a write in `planned` waits for the next pass.
    pub fn lift(mut self, planned: &[Action]) -> Vec<Action> {
        for action in planned {
            if let Action::PatchNode { node, .. } = action {
                self.is_up.remove(node);
            }
        }
        let lift = |(name, (node, _)): (&Name, (&Node, _))| {
            let taints = node.taints.iter().filter(|taint| taint.key != self.key).cloned().collect();
            let patch = NodePatch { taints: Some(taints), ..NodePatch::default() };
            Action::PatchNode {
                node: name.clone(),
                version: self.fleet.nodes.version(name),
                patch,
                events: Vec::new(),
            }
        };
        self.is_up.into_iter().filter(|(_, (_, is_up))| *is_up == Some(true)).map(lift).collect()
    }
}

fn has_driver(member: &Member, node: &Name, rollout: &Outcome) -> bool {
    match rollout.drivers.get(node) {
        Some(driver) => driver.ready_since.is_some() && driver.upgrade_started.is_none(),
        None => !matches!(member.driver, Wish::Driver(_)),
    }
}

fn is_validated(names: &DriverNames, stack: &Stack, node: &Name) -> bool {
    stack.fleet.pods_on(node).any(|(_, pod)| {
        pod.ready
            && pod.origin.namespace == stack.namespace
            && stack.fleet.is_of_operand(pod, names.is_validator)
    })
}

fn offers_gpus(names: &DriverNames, node: &Node) -> bool {
    names.signs.offered_by(node).any(|amount| amount != "0")
        || names.dra_label.is_some_and(|label| node.labels.has(label))
}

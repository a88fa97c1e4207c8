//! NVIDIADrivers: which one gets each node, and the stack of each.

use std::collections::BTreeMap;

use super::driver::{Pools, Role, Settings, has_driver_toolkit};
use super::labels::{self, OWNER};
use super::platform::Platform;
use super::{affinity, checks, inert, presence, upgrade};
use crate::api::nvidia::{ClusterPolicySpec, NvidiaDriverSpec};
use crate::fleet::{Name, Node};
use crate::stack::{Member, NodePatch, Problem, Stack, Wish, from_json};

/// The longest label value.
const OWNER_LIMIT: usize = 63;

/// The spec, or of one that does not parse, as much as tells which nodes to leave as they are.
pub fn read(stack: &mut Stack) -> NvidiaDriverSpec {
    let stored = &stack.policy.spec;
    let checked = stack.spec().and_then(|spec| checks::nvidia_driver(&spec, &stored.0).map(|()| spec));
    stack.attempt(checked).unwrap_or_else(|| NvidiaDriverSpec {
        default: from_json(&stored.0["default"]),
        driver_type: from_json(&stored.0["driverType"]),
        node_selector: from_json(&stored.0["nodeSelector"]),
        ..Default::default()
    })
}

/// The NVIDIADrivers in force, oldest first.
pub struct Candidates<'a, 'f>(Vec<Candidate<'a, 'f>>);

struct Candidate<'a, 'f> {
    stack: &'a mut Stack<'f>,
    spec: &'a NvidiaDriverSpec,
    pools: Pools<'a>,
}

impl<'a, 'f: 'a> Candidates<'a, 'f> {
    pub fn new(
        stacks: &'a mut [Stack<'f>],
        specs: &'a [NvidiaDriverSpec],
        cluster: &'a ClusterPolicySpec,
    ) -> Self {
        let candidates = stacks.iter_mut().zip(specs).map(|(stack, spec)| {
            let toolkit = has_driver_toolkit(stack.fleet, cluster);
            stack.not_in_effect = inert::of_nvidia_driver(spec, &stack.policy.spec.0, toolkit);
            let rules = upgrade::rules("upgradePolicy", spec.upgrade_policy.as_ref(), true, stack.policy);
            stack.upgrade = stack.attempt(rules).unwrap_or_default();
            let settings = Settings::of_nvidia_driver(spec, &stack.policy.uid, cluster);
            Candidate { pools: Pools::new(stack.fleet, settings, !stack.incomplete()), stack, spec }
        });
        Self(candidates.collect())
    }

    /// Gives the node to the one that selects it and whose role `fits`. Says whether there is any.
    pub fn claim(
        &mut self,
        name: &Name,
        node: &'a Node,
        platform: &Platform,
        fits: impl Fn(Role) -> bool,
        validated: bool,
        patch: &mut NodePatch,
    ) -> bool {
        let selecting = |as_default: bool| -> Vec<usize> {
            let selects = |Candidate { spec, pools, .. }: &Candidate| {
                (spec.default == Some(true)) == as_default && fits(pools.role()) && selects(spec, name, node)
            };
            (0..self.0.len()).filter(|index| selects(&self.0[*index])).collect()
        };
        let rivals =
            Some(selecting(false)).filter(|found| !found.is_empty()).unwrap_or_else(|| selecting(true));
        match rivals[..] {
            [] => patch.label(node, OWNER, None),
            [only] => {
                let Candidate { stack, pools, .. } = &mut self.0[only];
                let driver = pools.wish(stack, name, node, platform);
                stack.nodes.insert(name.clone(), Member { driver, validated, ..Member::default() });
                labels::open(node, pools.role().gate(), patch);
                patch.label(
                    node,
                    OWNER,
                    Some(stack.key.name.as_str()).filter(|owner| owner.len() <= OWNER_LIMIT),
                );
            }
            _ => self.hold_contested(&rivals, name, node, validated),
        }
        !rivals.is_empty()
    }

    /// The node keeps its driver and its owner until only one is left that wants it.
    fn hold_contested(&mut self, rivals: &[usize], name: &Name, node: &Node, validated: bool) {
        let names: Vec<_> = rivals.iter().map(|index| self.0[*index].stack.key.name.as_str()).collect();
        let field = if self.0[rivals[0]].spec.default == Some(true) { "default" } else { "nodeSelector" };
        let cause = format!("NVIDIADrivers {} all claim it through spec.{field}", names.join(", "));
        let keeper = names.iter().position(|rival| Some(*rival) == node.labels.get(OWNER)).unwrap_or(0);
        self.0[rivals[keeper]]
            .stack
            .nodes
            .insert(name.clone(), Member { driver: Wish::Hold, validated, ..Member::default() });
        for index in rivals {
            self.0[*index].stack.report(Problem::on_node("ConflictingNodeSelector", name, &cause));
        }
    }

    /// Without a ClusterPolicy there are only drivers, and nodes get no labels but theirs.
    pub fn serve_alone(&mut self, cluster: &ClusterPolicySpec, patches: &mut BTreeMap<Name, NodePatch>) {
        let Some(fleet) = self.0.first().map(|candidate| candidate.stack.fleet) else { return };
        for (name, node) in fleet.nodes.iter().filter(|(_, node)| presence::has_gpu(node)) {
            let (platform, mut patch) = (Platform::of(node, cluster), NodePatch::default());
            if self.claim(
                name,
                node,
                platform,
                |role| role.is_due(fleet, name, node, platform),
                false,
                &mut patch,
            ) {
                labels::mark(node, &mut patch);
            }
            if !patch.is_empty() {
                patches.insert(name.clone(), patch);
            }
        }
    }
}

fn selects(spec: &NvidiaDriverSpec, name: &str, node: &Node) -> bool {
    node.labels.matches(&spec.node_selector)
        && affinity::terms(&spec.node_affinity).is_none_or(|terms| affinity::matches(terms, name, node))
}

//! The stack of the ClusterPolicy that is in force.

use super::driver::{Pools, Role, Settings};
use super::labels::{self, gate};
use super::nvidia_driver::Candidates;
use super::operands::{self, Platforms};
use super::platform::Platform;
use super::{checks, namespace, pauses, presence, upgrade};
use crate::api::nvidia::{ClusterPolicySpec, Workload};
use crate::fleet::Node;
use crate::stack::{Member, NodePatch, Problem, Stack, Stacks, Wish};

pub fn read(stack: &Stack) -> Result<ClusterPolicySpec, Problem> {
    let spec = stack.spec()?;
    checks::cluster_policy(&spec, &stack.policy.spec.0)?;
    Ok(spec)
}

pub fn uses_nvidia_drivers(spec: &ClusterPolicySpec) -> bool {
    spec.driver.use_nvidia_driver_crd == Some(true)
}

/// `candidates` are the NVIDIADrivers in force, which have first claim on each node's driver.
pub fn fill<'a, 'f: 'a>(
    stack: &mut Stack<'f>,
    spec: &'a ClusterPolicySpec,
    candidates: &mut Candidates<'a, 'f>,
    all: &mut Stacks,
) {
    namespace::label(stack, spec);
    let rules =
        upgrade::rules("driver.upgradePolicy", spec.driver.upgrade_policy.as_ref(), false, stack.policy);
    let rules = stack.attempt(rules);
    let mut pools: Vec<_> = Settings::of_cluster_policy(spec)
        .map(|given| Pools::new(stack.fleet, given, rules.is_some()))
        .collect();
    stack.upgrade = rules.unwrap_or_default();

    let mut platforms = Platforms::default();
    for (name, node) in stack.fleet.nodes.iter() {
        let mut patch = NodePatch::default();
        if presence::is_served(spec, name, node) {
            let (platform, workload) = (Platform::of(node, spec), labels::workload(node, spec));
            platforms.note(platform, node);
            labels::mark(node, &mut patch);
            labels::serve(node, spec, platform, workload, &mut patch);
            if let Some((restoration, problem)) = pauses::abandoned(stack.fleet, name, node) {
                all.postponed.insert(name.clone(), restoration);
                stack.report(problem);
            }

            let validated = workload == Workload::Container && labels::is_open(node, gate::VALIDATOR);
            if let Some(cause) = platform.obstacle(node, spec).filter(|_| validated) {
                stack.report(Problem::on_node("UnsupportedOS", name, cause));
            }
            let role =
                Some(Role::serving(workload)).filter(|role| role.is_due(stack.fleet, name, node, platform));
            let claimed =
                candidates.claim(name, node, platform, |own| Some(own) == role, validated, &mut patch);
            let mut driver = if !claimed && role == Some(Role::Gpu) && is_migrating(spec, node) {
                Wish::Hold
            } else {
                Wish::None
            };
            for pools in &mut pools {
                if !claimed && Some(pools.role()) == role {
                    driver = pools.wish(stack, name, node, platform);
                } else if pools.role() != Role::serving(workload) {
                    // A node that changes its workload finds the DaemonSet waiting.
                    pools.prepare(stack, node, platform);
                }
            }
            stack.nodes.insert(name.clone(), Member { driver, validated, ..Member::default() });
        } else {
            labels::release(node, presence::has_gpu(node), &mut patch);
        }
        if !patch.is_empty() {
            all.patches.insert(name.clone(), patch);
        }
    }
    operands::add_all(stack, spec, &platforms);
}

/// The node has this policy's driver, and the NVIDIADriver that is to take over is yet to come.
fn is_migrating(spec: &ClusterPolicySpec, node: &Node) -> bool {
    uses_nvidia_drivers(spec)
        && node.labels.get(labels::PIN).is_some_and(|pin| pin.starts_with(Role::Gpu.daemon_set()))
}

/// For a policy that cannot say what it wants: every driver stays as it is.
pub fn freeze(stack: &mut Stack) {
    for (name, node) in stack.fleet.nodes.iter() {
        if presence::has_gpu(node) || node.labels.has(labels::PIN) {
            let validated = node.labels.has(gate::VALIDATOR) && labels::is_open(node, gate::VALIDATOR);
            stack.nodes.insert(name.clone(), Member { driver: Wish::Hold, validated, ..Member::default() });
        }
    }
}

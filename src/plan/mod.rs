//! One pass: from the fleet and the time to the actions that bring it closer to its policies.

pub mod elsewhere;
mod health;
mod objects;
mod postponed;
mod rival;
mod startup;
mod status;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use startup::Starting;

use crate::action::{Action, Draft};
use crate::api::status::Status;
use crate::fleet::{Fleet, Gap, Key, Kind, Name};
use crate::rollout;
use crate::stack::{Health, NodePatch, Problem, Site, Stack, Stacks, Vendor};

/// The kinds that are watched in each namespace where operands run.
pub const NAMESPACED_KINDS: [Kind; 8] = [
    Kind::ConfigMap,
    Kind::Secret,
    Kind::Service,
    Kind::ServiceMonitor,
    Kind::DaemonSet,
    Kind::Pod,
    Kind::Lease,
    Kind::Event,
];

/// So many requests do not fail at once by chance.
pub const MANY_FAILURES: usize = 8;

#[derive(Debug, Default)]
pub struct Plan {
    pub actions: Vec<Action>,
    /// Actions that failed before and are still wanted, whether or not their retry is due.
    pub still_refused: BTreeSet<String>,
    /// When to plan again even if nothing changes.
    pub wake_at: Option<Timestamp>,
    pub reports: Vec<Report>,
}

/// How one policy stands, whether or not its status needs writing.
#[derive(Debug)]
pub struct Report {
    pub key: Key,
    pub status: Status,
    pub automatic: bool,
    /// Further nodes that its budget has room for.
    pub room: usize,
}

pub fn plan(vendors: &[&'static Vendor], site: Site, now: Timestamp) -> Plan {
    let mut plan = Plan::default();
    let mut starting = Starting::find(vendors, site);
    let mut draft = Draft::default();
    for vendor in vendors {
        match rival::find(vendor, site, now, &mut draft) {
            Some(cause) => {
                for write in rival::say_so(vendor, site, &cause, now) {
                    submit(write, site.fleet, now, &mut draft, &mut plan);
                }
            }
            None => plan_vendor(vendor, site, now, &mut starting, &mut plan),
        }
    }
    for action in starting.lift(&plan.actions).into_iter().chain(elsewhere::record(vendors, site)) {
        submit(action, site.fleet, now, &mut draft, &mut plan);
    }
    plan.wake_at = plan.wake_at.into_iter().chain(draft.wake_at).min();
    plan
}

fn plan_vendor(
    vendor: &'static Vendor,
    site: Site,
    now: Timestamp,
    starting: &mut Starting,
    plan: &mut Plan,
) {
    let fleet = site.fleet;
    let Stacks { mut stacks, patches, postponed } = (vendor.stacks)(site);
    let unlabelled = awaiting_operands(&stacks, &patches);
    let nodes = patches.into_iter().map(|(node, patch)| (node, (patch, Vec::new()))).collect();
    let mut draft = Draft { nodes, ..Draft::default() };
    postponed::plan(vendor.name, postponed, fleet, now, &mut draft);
    rival::release_deleted(vendor, site, &mut draft);
    stacks.iter_mut().for_each(freeze_if_blind);

    let names = &vendor.driver;
    for stack in &mut stacks {
        draft.policy = Some(stack.key.clone());
        rollout::adopt(names, stack, &mut draft);
    }
    let mut outcomes = rollout::plan(names, &stacks, fleet, now, &mut draft);
    starting.consult(names, &stacks, &outcomes);
    for (stack, outcome) in stacks.iter_mut().zip(&mut outcomes) {
        draft.policy = Some(stack.key.clone());
        objects::label_namespace(stack, &mut draft);
        objects::converge(stack, std::mem::take(&mut outcome.daemon_sets), unlabelled.is_empty(), &mut draft);
    }
    patch_nodes(fleet, &stacks, &mut draft);

    let mut refused = Vec::new();
    for (policy, action) in std::mem::take(&mut draft.actions) {
        refused.extend(policy.zip(submit(action, fleet, now, &mut draft, plan)));
    }
    let looked_at = nodes_looked_at(&plan.actions);
    for (stack, outcome) in stacks.iter().zip(outcomes) {
        let refused: Vec<_> =
            refused.iter().filter(|(policy, _)| policy == stack.key).map(|(_, cause)| &**cause).collect();
        let readiness = health::assess(stack, names, &outcome, &unlabelled, now, &mut draft);
        let status =
            status::describe(vendor, stack, &readiness, outcome.status, outcome.repair, &refused, now);
        let earlier = stack.policy.common_status();
        let is_new = earlier.observed_generation != status.observed_generation;
        // Status waits for the answers, or a blocker would vanish and return with a new time.
        let blockers = earlier.rollout.unwrap_or_default().blockers;
        let is_blocker = |node: &Name| blockers.iter().any(|blocker| blocker.node.as_deref() == Some(node));
        let is_looking = !blockers.is_empty()
            && looked_at.iter().any(|node| stack.nodes.contains_key(node) || is_blocker(node));
        let health =
            Health { ready: status.holds("Ready"), operands: readiness.operands, drivers: outcome.drivers };
        if (is_new || !is_looking)
            && let Some(write) = status::write(vendor, stack, &health, &status)
        {
            submit(write, fleet, now, &mut draft, plan);
        }
        plan.reports.push(Report {
            key: stack.key.clone(),
            status,
            automatic: stack.upgrade.automatic,
            room: outcome.room,
        });
    }
    plan.wake_at = plan.wake_at.into_iter().chain(draft.wake_at).min();
}

fn nodes_looked_at(actions: &[Action]) -> Vec<Name> {
    let node = |action: &Action| match action {
        Action::Survey { node, .. } | Action::Evict { node, dry_run: true, .. } => Some(node.clone()),
        _ => None,
    };
    actions.iter().filter_map(node).collect()
}

/// The nodes that are about to get a label that some operand selects.
fn awaiting_operands(stacks: &[Stack], patches: &BTreeMap<Name, NodePatch>) -> BTreeSet<Name> {
    let operands = stacks.iter().flat_map(|stack| &stack.operands);
    let selected: BTreeSet<&str> =
        operands.flat_map(|operand| operand.node_selector.keys()).map(String::as_str).collect();
    let awaits = |patch: &NodePatch| patch.labels.iter().any(|(key, _)| selected.contains(&**key));
    patches.iter().filter(|(_, patch)| awaits(patch)).map(|(node, _)| node.clone()).collect()
}

/// In a namespace that we may not read, every object would look missing.
fn freeze_if_blind(stack: &mut Stack) {
    let mut kinds =
        NAMESPACED_KINDS.into_iter().filter(|kind| !matches!(kind, Kind::ServiceMonitor | Kind::Event));
    let denied = kinds.find_map(|kind| match stack.fleet.gap(kind, stack.namespace) {
        Some(Gap::Denied(cause)) => Some(cause),
        _ => None,
    });
    if let Some(cause) = denied {
        let message = format!("{cause}; add {} to the chart's deviceConfigNamespaces", stack.namespace);
        stack.problems = vec![Problem::new("MissingRights", message)];
        stack.objects.clear();
    }
}

fn patch_nodes(fleet: &Fleet, stacks: &[Stack], draft: &mut Draft) {
    for (node, (patch, events)) in std::mem::take(&mut draft.nodes) {
        if !patch.is_empty() && !draft.deferred.contains(&node) {
            draft.policy =
                stacks.iter().find(|stack| stack.nodes.contains_key(&node)).map(|stack| stack.key.clone());
            draft.push(Action::PatchNode { version: fleet.nodes.version(&node), node, patch, events });
        }
    }
}

/// Adds an action to the plan unless it failed a moment ago. Returns why it keeps failing, if it does.
fn submit(
    action: Action,
    fleet: &Fleet,
    now: Timestamp,
    draft: &mut Draft,
    plan: &mut Plan,
) -> Option<String> {
    let refusal = action.refusal(&fleet.refusals);
    if refusal.is_none_or(|(_, refusal)| draft.is_due(refusal.retry_at, now)) {
        plan.actions.push(action);
    }
    let (description, refusal) = refusal?;
    plan.still_refused.insert(description.clone());
    // One failure may be no more than a hiccup.
    (refusal.count > 1 || fleet.refusals.len() > MANY_FAILURES)
        .then(|| format!("cannot {description}: {}", refusal.message))
}

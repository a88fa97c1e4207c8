//! Installs, upgrades and removes drivers, and repairs nodes. A pure function of the stacks, the fleet and the time,
//! which names no vendor.
//!
//! ```text
//! repair -> revisions -> verdict -> builds -> nodes -> step (those in flight) -> queue -> admit (the next) -> report
//! ```

mod admit;
mod adopt;
mod budget;
mod builds;
mod daemon_sets;
mod fence;
pub mod forecast;
mod nodes;
mod objections;
mod parting;
mod pins;
mod queue;
mod repair;
mod report;
mod revisions;
mod state;
mod step;
mod surveys;
mod swaps;
mod tasks;
mod upkeep;
mod users;
mod verdict;
mod view;

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

pub use adopt::{Adoption, adopt};
pub use parting::Parting;
pub use pins::NO_DRIVER;
pub use repair::RepairState;
use report::Obstacle;
use revisions::{Claims, Goal, Revision};
pub use state::{Failure, Phase, State};

pub use surveys::SETTLE;
use view::View;

use crate::action::{Action, Draft};
use crate::api::status::{RepairStatus, RolloutStatus};
use crate::fleet::{Fleet, Key, Name, Node, Pod};
use crate::stack::{DriverNames, NodeDriver, Stack, Wish};

/// Each watch is a connection. Further nodes are polled.
const MAX_WATCHES: usize = 64;
/// A time that is further ahead than this comes from a clock that has since been set back.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(1);
const TIME_TO_CATCH_UP: SignedDuration = SignedDuration::from_mins(5);

/// What the rollout adds to one stack.
#[derive(Default)]
pub struct Outcome {
    pub daemon_sets: Vec<(Key, Value)>,
    pub status: Option<RolloutStatus>,
    pub repair: Option<RepairStatus>,
    /// Its nodes that are out for repair, under whichever policy.
    pub in_repair: BTreeSet<Name>,
    /// Nodes whose driver is not ready, outside any upgrade, with its pod.
    pub unready: Vec<(Name, Option<Pod>)>,
    pub drivers: BTreeMap<Name, NodeDriver>,
    /// Further nodes that the budget has room for.
    pub room: usize,
    has_failed: bool,
}

struct Engine<'a> {
    names: &'static DriverNames,
    fleet: &'a Fleet,
    now: Timestamp,
    revisions: &'a [Revision<'a>],
    /// The nodes that this very pass takes out for repair.
    taken: &'a [Name],
}

/// What one pass has asked for so far.
struct Pass<'d> {
    draft: &'d mut Draft,
    asked: BTreeSet<Name>,
    /// Surveys, short-lived pods and taints that are still needed. The rest go.
    surveys: BTreeSet<Name>,
    tasks: BTreeSet<String>,
    fences: BTreeSet<Name>,
    watches_left: usize,
    /// Nodes in our hands, which are polled more often than those that wait.
    held: usize,
}

/// A node that gets its driver from a stack, and the driver that it should have if that is known.
struct Served<'e, 'a> {
    view: View<'a>,
    goal: Option<&'e Goal<'a>>,
}

/// One stack's rollout.
struct Rollout<'e, 'a> {
    engine: &'e Engine<'a>,
    stack: &'e Stack<'a>,
    nodes: &'e [Served<'e, 'a>],
    failures: Vec<Failure>,
    stopped: bool,
    /// The revisions whose image is missing, and is being built or has failed to be.
    building: BTreeSet<&'a str>,
}

/// Plans for all of one vendor's drivers, those that no policy wants any more included. Returns
/// an outcome for each stack.
pub fn plan(
    names: &'static DriverNames,
    stacks: &[Stack],
    fleet: &Fleet,
    now: Timestamp,
    draft: &mut Draft,
) -> Vec<Outcome> {
    let revisions = Revision::all(fleet, names.vendor);
    let engine = Engine { names, fleet, now, revisions: &revisions, taken: &[] };
    let mut pass = Pass::new(names, fleet, draft);
    // Repairs go first, and so get the next free place in the budget.
    let repairs = engine.repair(stacks, &mut pass);
    let engine = Engine { taken: &repairs.taken, ..engine };
    let goals: Vec<Vec<_>> = stacks
        .iter()
        .map(|stack| stack.drivers.iter().map(|driver| Goal::new(&engine, stack, driver)).collect())
        .collect();
    let mut claims = Claims::new(&engine, goals.iter().flatten());

    let retiring = engine.retire_unwanted(stacks, &mut pass);

    let mut outcomes = Vec::new();
    for (((stack, goals), retiring), repair) in stacks.iter().zip(&goals).zip(retiring).zip(repairs.statuses)
    {
        pass.draft.policy = Some(stack.key.clone());
        let in_repair = engine.in_repair(stack).cloned().collect();
        let mut outcome = Outcome { repair, in_repair, ..engine.roll(stack, goals, retiring, &mut pass) };
        for pool in goals.iter().enumerate() {
            outcome.daemon_sets.extend(engine.daemon_sets(
                stack,
                pool,
                outcome.has_failed,
                &mut claims,
                &mut pass,
            ));
        }
        engine.maintain(stack, goals, &mut pass);
        outcomes.push(outcome);
    }
    pass.draft.policy = None;
    engine.tidy(stacks, &claims, &mut pass);
    draft.deferred.retain(|node| !repairs.writes.contains_key(node));
    draft.nodes.extend(repairs.writes);
    outcomes
}

impl<'d> Pass<'d> {
    fn new(names: &DriverNames, fleet: &Fleet, draft: &'d mut Draft) -> Self {
        let watches = fleet.surveys.values().filter(|survey| survey.awaited && !survey.outdated).count();
        let states = [names.state_annotation, names.repair.state_annotation];
        Self {
            draft,
            asked: BTreeSet::new(),
            surveys: BTreeSet::new(),
            tasks: BTreeSet::new(),
            fences: BTreeSet::new(),
            watches_left: MAX_WATCHES.saturating_sub(watches),
            held: fleet
                .nodes
                .iter()
                .filter(|(_, node)| states.iter().any(|key| node.annotations.has(key)))
                .count(),
        }
    }

    fn keep_survey(&mut self, node: &Name) {
        self.surveys.insert(node.clone());
    }
}

impl<'a> Engine<'a> {
    fn revision(&self, name: &str) -> Option<&'a Revision<'a>> {
        let first = self.revisions.partition_point(|revision| revision.name() < name);
        self.revisions.get(first).filter(|revision| revision.name() == name)
    }

    /// Whether a step that began at `since` has used up its `limit`. Some of the work in a step is ours, so
    /// after a break or a jump of the clock it gets a few minutes more.
    fn has_timed_out(&self, since: Timestamp, limit: SignedDuration, pass: &mut Pass) -> bool {
        let resumed = self.fleet.watched_since;
        let since = if since > self.now + CLOCK_SKEW { resumed } else { since };
        pass.draft.is_due((since + limit).max(resumed + limit.min(TIME_TO_CATCH_UP)), self.now)
    }

    fn is_in_repair(&self, name: &Name, node: &Node) -> bool {
        node.annotations.has(self.names.repair.state_annotation) || self.taken.contains(name)
    }

    fn in_repair<'s>(&self, stack: &'s Stack) -> impl Iterator<Item = &'s Name> {
        let is_out =
            |name: &&Name| self.fleet.nodes.get(*name).is_some_and(|node| self.is_in_repair(name, node));
        stack.nodes.keys().filter(is_out)
    }

    fn served<'e>(&self, stack: &'a Stack<'a>, goals: &'e [Goal<'a>]) -> Vec<Served<'e, 'a>> {
        let served = stack.nodes.iter().filter_map(|(name, member)| {
            let goal = match member.driver {
                Wish::None => return None,
                Wish::Hold => None,
                Wish::Driver(index) => goals.get(index),
            };
            let view = View::new(self, name, self.fleet.nodes.get(name)?, *member);
            (goal.is_some() || view.pin.is_some() || view.is_held()).then_some(Served { view, goal })
        });
        served.collect()
    }

    fn roll(
        &self,
        stack: &'a Stack<'a>,
        goals: &[Goal<'a>],
        retiring: Vec<Obstacle>,
        pass: &mut Pass,
    ) -> Outcome {
        let nodes = self.served(stack, goals);
        if nodes.is_empty() && retiring.is_empty() {
            return Outcome::default();
        }
        let verdicts: Vec<_> = goals.iter().map(|goal| self.verdict(goal, &nodes, pass)).collect();
        let failures = verdicts.concat();
        let (building, obstacles): (_, Vec<_>) =
            self.build_missing_images(stack, &nodes, pass).into_iter().unzip();
        Rollout { engine: self, stack, nodes: &nodes, stopped: Failure::stop(&failures), failures, building }
            .run([retiring, obstacles].concat(), pass)
    }

    /// Drops the revisions, pods and surveys that nothing needs any more.
    fn tidy(&self, stacks: &[Stack], claims: &Claims, pass: &mut Pass) {
        let is_pinned = |name: &Name| {
            self.fleet.nodes.get(name).is_some_and(|node| node.labels.has(self.names.pin_label))
        };
        let mut members = stacks.iter().flat_map(|stack| &stack.nodes);
        // While a policy cannot say what it wants, an unused revision may be the wanted one.
        if !members.any(|(name, member)| member.driver == Wish::Hold && is_pinned(name)) {
            self.collect(claims, pass);
        }
        self.end_tasks(pass);
        self.lift_fences(pass);
        for (vendor, node) in self.fleet.surveys.keys() {
            if *vendor == self.names.vendor && !pass.surveys.contains(node) {
                pass.draft.push(Action::ForgetSurvey { vendor, node: node.clone() });
            }
        }
    }
}

//! What a whole rollout would do, by the rules that each pass follows, if every node passes and no
//! pod comes or goes meanwhile.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::admit::Candidate;
use super::pins::{NO_DRIVER, unwanted};
use super::queue::kind_of;
use super::report::Tally;
use super::revisions::{Goal, Revision};
use super::state::Failure;
use super::view::View;
use super::{Engine, Pass, Rollout, Served};
use crate::action::Draft;
use crate::fleet::{Fleet, Name, Node, Workload};
use crate::stack::{DriverNames, Stack};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    /// Nodes that get their first driver from us, by version.
    pub installs: BTreeMap<String, Vec<Name>>,
    pub upgrades: Vec<Turn>,
    /// Rounds of nodes that go together, the canaries' included.
    pub waves: usize,
    pub canaries: usize,
    /// The most nodes in one wave.
    pub wave_size: usize,
    pub reboots: bool,
    /// Why no node would start by itself.
    pub held: Option<String>,
}

/// One node's upgrade. Its pods are known only if the fleet has a survey of it.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub node: Name,
    pub from: String,
    pub to: String,
    /// Pods that are waited for without limit.
    pub awaited: Vec<String>,
    /// Pods that are waited for, and evicted if they outlast the wait.
    pub evicted_if_late: Vec<String>,
    pub evicted_jobs: Vec<String>,
    /// Pods other than jobs.
    pub evicted: Vec<String>,
    /// Why the node would be passed over.
    pub blocker: Option<String>,
}

/// The nodes that have a driver of ours which none of a vendor's stacks wants.
pub fn removals<'f>(names: &DriverNames, stacks: &[Stack], fleet: &'f Fleet) -> Vec<&'f Name> {
    let has_driver = |node: &Node| node.labels.get(names.pin_label).is_some_and(|pin| pin != NO_DRIVER);
    unwanted(names, stacks, fleet).filter(|(_, node)| has_driver(node)).map(|(name, _)| name).collect()
}

pub fn forecast(names: &'static DriverNames, stack: &Stack, now: Timestamp) -> Forecast {
    let revisions = Revision::all(stack.fleet, names.vendor);
    let engine = Engine { names, fleet: stack.fleet, now, revisions: &revisions, taken: &[] };
    let mut unsent = Draft::default();
    let mut pass = Pass::new(names, stack.fleet, &mut unsent);
    let goals: Vec<_> = stack.drivers.iter().map(|driver| Goal::new(&engine, stack, driver)).collect();
    let nodes = engine.served(stack, &goals);
    let failures: Vec<_> = goals.iter().flat_map(|goal| engine.verdict(goal, &nodes, &mut pass)).collect();
    let stopped = Failure::stop(&failures);
    Rollout { engine: &engine, stack, nodes: &nodes, stopped, failures, building: Default::default() }
        .forecast(&mut pass)
}

impl<'e, 'a> Rollout<'e, 'a> {
    fn forecast(&self, pass: &mut Pass) -> Forecast {
        let mut forecast = Forecast { reboots: self.stack.upgrade.reboot, ..Forecast::default() };
        let mut going = Vec::new();
        for Served { view, goal } in self.nodes {
            let Some(goal) = goal else { continue };
            if view.pin.is_none() && (view.is_inherited || self.engine.running_on(view).is_some()) {
                // It is pinned to what it runs.
            } else if view.pin.is_none() {
                let version = goal.driver.identity.version.clone();
                forecast.installs.entry(version).or_default().push(view.name.clone());
            } else if !view.runs(goal.hash()) {
                let turn = self.turn(view, goal);
                if turn.blocker.is_none() {
                    going.push((view, *goal));
                }
                forecast.upgrades.push(turn);
            }
        }
        if !going.is_empty() {
            self.count_waves(&going, &mut forecast);
            forecast.held = self.hold(pass).or(forecast.held);
        }
        forecast
    }

    fn turn(&self, view: &View<'a>, goal: &Goal<'a>) -> Turn {
        let (engine, rules) = (self.engine, &self.stack.upgrade);
        let identities = engine.revisions.iter().map(|revision| &revision.stored.identity);
        let running =
            view.driver.and_then(|(_, pod)| identities.clone().find(|it| it.revision == pod.origin.hash));
        let from = running.or(view.pinned.map(|pinned| &pinned.stored.identity));
        let candidate = Candidate { view, goal, by_hand: false, pull: None, canary: None };
        let mut turn = Turn {
            node: view.name.clone(),
            from: from.map(|identity| identity.version.clone()).unwrap_or_default(),
            to: goal.driver.identity.version.clone(),
            ..Turn::default()
        };
        let users = |started| Some(engine.users(view, engine.survey(view, rules)?, rules, started, false));
        // A wait that began long ago has run out, unless it has no limit.
        let (at_once, in_the_end) =
            (users(engine.now).unwrap_or_default(), users(Timestamp::UNIX_EPOCH).unwrap_or_default());
        turn.blocker = self.objection(&candidate).or(at_once.immovable).map(|obstacle| obstacle.message);
        if turn.blocker.is_some() {
            return turn;
        }
        let paths = |pods: &[&Workload], keep: &dyn Fn(&Workload) -> bool| {
            pods.iter().filter(|pod| keep(pod)).map(|pod| pod.path()).collect()
        };
        let is_evicted = |pod: &Workload| in_the_end.to_evict.iter().any(|late| late.uid == pod.uid);
        turn.awaited = paths(&at_once.awaited, &|pod| !is_evicted(pod));
        turn.evicted_if_late = paths(&at_once.awaited, &is_evicted);
        turn.evicted_jobs = paths(&at_once.to_evict, &|pod| pod.is_job);
        turn.evicted = paths(&at_once.to_evict, &|pod| !pod.is_job);
        turn
    }

    /// Each kind's canaries go by themselves, and each group is finished before the next.
    fn count_waves(&self, going: &[(&View<'a>, &Goal<'a>)], forecast: &mut Forecast) {
        let rules = &self.stack.upgrade;
        let budget = self.budget();
        let lost = budget.down - budget.held;
        let room = budget.max_unavailable.saturating_sub(lost).min(budget.max_parallel);
        if room == 0 {
            let allowed = budget.max_unavailable;
            forecast.held =
                Some(format!("maxUnavailable allows {allowed} nodes out of service, and {lost} are"));
        }
        let kinds = self.canaries();
        let (mut canaries, mut groups) = (BTreeMap::<_, usize>::new(), BTreeMap::<_, usize>::new());
        let mut going = going.to_vec();
        going.sort_by_key(|(view, _)| self.group_of(view));
        for (view, goal) in going {
            let kind = kind_of(view, &goal.driver.identity.pool);
            let chosen = canaries.entry(kind).or_default();
            if *chosen < kinds[&kind].needed(rules.canary_nodes)
                && view.node.labels.matches(&rules.canary_selector)
            {
                *chosen += 1;
            } else {
                *groups.entry(self.group_of(view)).or_default() += 1;
            }
        }
        let batches = || canaries.values().chain(groups.values());
        forecast.canaries = canaries.values().sum();
        forecast.wave_size = batches().copied().max().unwrap_or(0).min(room.max(1));
        forecast.waves = batches().map(|nodes| nodes.div_ceil(room.max(1))).sum();
    }

    fn hold(&self, pass: &mut Pass) -> Option<String> {
        let mut tally = Tally::default();
        self.halted(&mut tally, pass).then(|| match tally.obstacles.pop() {
            Some(obstacle) => obstacle.message,
            None if self.stopped => {
                "this driver has failed before; `gpu-operator upgrade retry` tries it again".into()
            }
            None => "automatic upgrades are off; `gpu-operator upgrade start` starts a node".into(),
        })
    }
}

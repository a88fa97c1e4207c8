//! Look first, pull first, and only then cordon.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use jiff::SignedDuration;

use super::budget::Budget;
use super::report::{Obstacle, Severity, Tally};
use super::revisions::Goal;
use super::state::{Phase, State};
use super::users::Users;
use super::view::View;
use super::{Pass, Rollout};
use crate::action::Event;
use crate::fleet::{Pod, PodPhase, Survey};

/// How old a look may be when its node is cordoned.
const LOOK_LASTS: SignedDuration = SignedDuration::from_secs(60);

/// A node whose turn it may be.
#[derive(Clone, Copy)]
pub struct Candidate<'e, 'a> {
    pub view: &'e View<'a>,
    pub goal: &'e Goal<'a>,
    pub by_hand: bool,
    pub pull: Option<&'a Pod>,
    /// The kind of node that it would be a canary for.
    pub canary: Option<[&'a str; 3]>,
}

/// A candidate in whose pods nothing stands in the way.
struct Looked<'e, 'a> {
    candidate: Candidate<'e, 'a>,
    survey: &'a Survey,
    users: Users<'a>,
    /// Its evictions have all been tried out.
    tried: bool,
}

/// What the budget had for some nodes.
#[derive(PartialEq)]
enum Room {
    None,
    /// Only `maxParallelUpgrades` holds them back.
    NoPlaceYet,
    /// They have started, or it is kept for them while they are prepared.
    Taken,
}

pub struct Admission<'p, 'd, 'e, 'a> {
    pub rollout: &'p Rollout<'e, 'a>,
    pub budget: &'p mut Budget,
    pub tally: &'p mut Tally,
    pub pass: &'p mut Pass<'d>,
}

impl<'e, 'a> Admission<'_, '_, 'e, 'a> {
    /// Prepares the next wave of `candidates` and starts those that fit: `limit` at most, less
    /// `waiting` if they too would wait for jobs. Says whether any is on its way.
    pub fn admit(&mut self, candidates: &[Candidate<'e, 'a>], limit: usize, waiting: usize) -> bool {
        if limit == 0 {
            return false;
        }
        let (engine, rules) = (self.rollout.engine, &self.rollout.stack.upgrade);
        let wave = limit.min(self.budget.max_parallel).min(self.budget.max_unavailable).max(1);
        let (mut clear, mut with_jobs, mut unseen, mut set_aside) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for candidate in candidates {
            let view = candidate.view;
            match engine.survey(view, rules).map(|survey| self.look(*candidate, survey)) {
                None if clear.len() < wave => unseen.push(view),
                None => {}
                Some(None) => set_aside += 1,
                // A node that is down already uses the budget, so it never goes last.
                Some(Some(looked))
                    if looked.users.jobs().next().is_none() || view.is_out_of_service(true) =>
                {
                    clear.push(looked)
                }
                Some(Some(looked)) => with_jobs.push(looked),
            }
        }

        let mut on_its_way = !unseen.is_empty();
        if on_its_way {
            // The more nodes have turned out busy, the further ahead it pays to look.
            let ahead = wave.saturating_sub(clear.len()).max(1) + set_aside + with_jobs.len();
            unseen.iter().take(ahead).for_each(|view| engine.ask(view, rules, self.pass));
            self.tally.preparing = true;
        }
        for looked in clear.iter().take(wave) {
            on_its_way |= self.start_together(&[looked]) != Room::None;
        }
        if clear.is_empty() && unseen.is_empty() {
            // Their jobs may end before their turn comes.
            with_jobs
                .iter()
                .for_each(|looked| engine.poll(looked.candidate.view, looked.survey, rules, self.pass));
            return limit > waiting && self.admit_gangs(&with_jobs, limit - waiting);
        }
        on_its_way
    }

    fn admit_gangs(&mut self, nodes: &[Looked<'e, 'a>], limit: usize) -> bool {
        let mut left = limit.min(self.budget.max_unavailable).max(1);
        let mut on_its_way = false;
        for gang in gangs(nodes) {
            // A gang is split only when it could never fit whole.
            let ever_free = self.budget.max_unavailable.saturating_sub(self.budget.down - self.budget.held);
            let size = gang.len().min(limit).min(ever_free.max(1));
            let room = if size > left { Room::None } else { self.start_together(&gang[..size]) };
            on_its_way |= room != Room::None;
            if room != Room::Taken {
                break;
            }
            left -= size;
        }
        on_its_way
    }

    /// `None`, with the reason noted, if the node could not be emptied.
    fn look(&mut self, candidate: Candidate<'e, 'a>, survey: &'a Survey) -> Option<Looked<'e, 'a>> {
        let (engine, rules, view) = (self.rollout.engine, &self.rollout.stack.upgrade, candidate.view);
        let users = engine.users(view, survey, rules, engine.now, false);
        let tried = users.immovable.is_some() || !engine.evict(view, &users, true, self.pass);
        let obstacle = users.immovable.clone().or_else(|| users.stuck(view, engine.now));
        if obstacle.is_some() {
            engine.poll(view, survey, rules, self.pass);
            self.tally.obstacles.extend(obstacle);
            return None;
        }
        Some(Looked { candidate, survey, users, tried })
    }

    /// Starts all of these nodes or none.
    fn start_together(&mut self, nodes: &[&Looked<'e, 'a>]) -> Room {
        let (engine, stack) = (self.rollout.engine, self.rollout.stack);
        let mut prepared = true;
        for Looked { candidate: Candidate { view, goal, pull, .. }, tried, .. } in nodes {
            match pull {
                None => engine.start_pull(view, stack, goal, self.pass),
                Some(pod) => drop(self.pass.draft.is_due(pod.created + stack.upgrade.timeout, engine.now)),
            }
            // A kubelet with no room for the pod fails it at once. The driver's own pod pulls then.
            prepared &= *tried && pull.is_some_and(|pod| pod.pulled || pod.phase != PodPhase::Unfinished);
        }
        let mut trial = self.budget.clone();
        let fits = nodes.iter().all(|Looked { candidate: Candidate { view, .. }, users, .. }| {
            let is_overdue =
                |pod: &Pod| self.pass.draft.is_due(pod.created + stack.upgrade.timeout, engine.now);
            let hangs = view
                .driver
                .map(|(_, pod)| pod)
                .filter(|pod| !pod.ready && !pod.terminating)
                .is_some_and(is_overdue);
            trial.take_node(view, users.is_empty() || hangs)
        });
        let evicts_at_once = nodes.iter().all(|looked| looked.users.awaited.is_empty());
        if !fits {
            self.note_exhaustion();
            return Room::None;
        }
        self.tally.preparing = true;
        if evicts_at_once && self.budget.free_places() < nodes.len().min(self.budget.max_parallel) {
            return Room::NoPlaceYet;
        }
        *self.budget = trial;
        let stale: Vec<_> =
            nodes.iter().filter(|looked| looked.survey.asked_at + LOOK_LASTS < engine.now).collect();
        if prepared && stale.is_empty() {
            nodes.iter().for_each(|looked| self.start(looked));
        } else if prepared {
            stale.iter().for_each(|looked| engine.ask(looked.candidate.view, &stack.upgrade, self.pass));
        }
        Room::Taken
    }

    fn start(&mut self, looked: &Looked) {
        let Candidate { view, goal, by_hand, canary, .. } = looked.candidate;
        let Some(revision) = goal.revision else { return };
        let mut state = State::new(self.rollout.engine.now);
        state.from = view.pin.map(str::to_owned);
        state.to = revision.name().to_owned();
        state.revision = goal.hash().to_owned();
        state.attempt.clone_from(&goal.attempt);
        state.gpus = view.gpus();
        state.canary = canary.map(|kind| kind.join("/"));
        state.by_hand = by_hand;
        if let Some(failed) = &view.state {
            state.broken = true;
            state.from.clone_from(&failed.from);
            state.cordon = failed.cordon;
            state.marks.clone_from(&failed.marks);
            // Starting a node by hand accepts the GPUs that it has now.
            state.gpus = if by_hand { state.gpus } else { failed.gpus };
        }
        if looked.users.awaited.is_empty() && self.budget.take_place(&state) {
            state.phase = Phase::Evicting;
        }
        let mut patch = view.hold(state);
        patch.annotation(view.node, view.names.requested_annotation, None);
        view.note_setback(None, &mut patch);
        let message = format!("Cordoned for an upgrade to driver {}", goal.driver.identity.version);
        self.pass.draft.patch_node(
            view.name,
            patch,
            Some(Event::new(false, view.names.event_reason, message)),
        );
    }

    /// A budget that our own nodes fill frees itself, and is not worth a word.
    fn note_exhaustion(&mut self) {
        let views = || self.rollout.nodes.iter().map(|served| &served.view);
        let in_flight = || views().any(|view| view.phase().is_some_and(|phase| phase != Phase::Failed));
        if std::mem::replace(&mut self.tally.is_exhausted, true) || self.tally.preparing || in_flight() {
            return;
        }
        let down: Vec<&str> =
            views().filter(|view| view.is_down()).map(|view| &**view.name).take(5).collect();
        let Budget { max_unavailable, down: count, .. } = *self.budget;
        let message = format!(
            "maxUnavailable allows {max_unavailable} nodes out of service, and {count} are cordoned, in repair, not Ready or \
             without a working driver and validator: [{}]",
            down.join(", "),
        );
        self.tally.obstacles.push(Obstacle::overall(Severity::MayPass, "BudgetExhausted", message));
    }
}

/// Groups the nodes that share a job, directly or through other nodes.
fn gangs<'l, 'e, 'a>(nodes: &'l [Looked<'e, 'a>]) -> impl Iterator<Item = Vec<&'l Looked<'e, 'a>>> {
    let keys = |index: usize| nodes[index].users.jobs().filter_map(|job| job.gang.as_deref());
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for index in 0..nodes.len() {
        keys(index).for_each(|key| members.entry(key).or_default().push(index));
    }
    let mut rest = BTreeSet::from_iter(0..nodes.len());
    std::iter::from_fn(move || {
        let (mut gang, mut reached) = (Vec::new(), VecDeque::from([rest.pop_first()?]));
        while let Some(index) = reached.pop_front() {
            gang.push(&nodes[index]);
            let sharing = keys(index).filter_map(|key| members.remove(key)).flatten();
            reached.extend(sharing.filter(|other| rest.remove(other)));
        }
        Some(gang)
    })
}

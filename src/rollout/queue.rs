//! In what order the waiting nodes start: by hand, as canaries, and by group.

use std::collections::BTreeMap;

use super::admit::{Admission, Candidate};
use super::budget::Budget;
use super::report::{Obstacle, Severity, Tally};
use super::state::{Failure, Phase};
use super::view::View;
use super::{Pass, Rollout, Served};
use crate::stack::Progress;

/// Nodes of one kind are expected to take a driver alike: the pool, architecture and GPU model.
type NodeKind<'a> = [&'a str; 3];

#[derive(Default)]
pub struct Canaries {
    /// Nodes that the canary selector matches.
    eligible: usize,
    passed: usize,
}

impl Canaries {
    /// How many more must pass, when the policy asks for `wanted`.
    pub fn needed(&self, wanted: usize) -> usize {
        wanted.min(self.eligible.max(1)).saturating_sub(self.passed)
    }
}

impl<'e, 'a> Rollout<'e, 'a> {
    /// Starts as many of the waiting nodes as may go now.
    pub fn advance(
        &self,
        waiting: &[&'e Served<'e, 'a>],
        budget: &mut Budget,
        tally: &mut Tally,
        pass: &mut Pass,
    ) {
        let halted = self.halted(tally, pass);
        let mut candidates = Vec::new();
        for served in waiting {
            let Some(goal) = served.goal.filter(|goal| goal.revision.is_some()) else { continue };
            pass.keep_survey(served.view.name);
            let pull = self.engine.pull_pod(&served.view, goal, pass);
            let by_hand = self.is_requested(served) || self.cannot_unload(served, pass);
            let candidate = Candidate { view: &served.view, goal, by_hand, pull, canary: None };
            match self.objection(&candidate) {
                _ if halted && !by_hand => {}
                Some(obstacle) => tally.obstacles.push(obstacle),
                None => candidates.push(candidate),
            }
        }
        if self.pull_fails(&mut candidates, tally) {
            return;
        }
        let group = self.current_group(waiting);
        let kinds = self.canaries();
        let needed = |kind: &NodeKind| kinds[kind].needed(self.stack.upgrade.canary_nodes);
        candidates
            .sort_by_key(|candidate| (!candidate.view.is_held(), !candidate.view.is_out_of_service(true)));
        let in_group = |view: &View| group.is_none_or(|group| self.group_of(view) == Some(group));
        let (mut by_hand, mut proven, mut unproven) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for mut candidate in candidates {
            let kind = kind_of(candidate.view, &candidate.goal.driver.identity.pool);
            candidate.canary = (needed(&kind) > 0).then_some(kind);
            match candidate.canary {
                _ if candidate.by_hand => by_hand.push(candidate),
                Some(kind) => unproven.entry(kind).or_default().push(candidate),
                None if in_group(candidate.view) => proven.push(candidate),
                None => {}
            }
        }

        let mut admission = Admission { rollout: self, budget, tally, pass };
        admission.admit(&by_hand, usize::MAX, 0);
        let selector = &self.stack.upgrade.canary_selector;
        for (kind, mut candidates) in unproven {
            if !candidates.iter().any(|candidate| in_group(candidate.view)) {
                continue;
            }
            candidates.retain(|candidate| match selector.is_empty() {
                true => in_group(candidate.view),
                false => candidate.view.node.labels.matches(selector),
            });
            if kinds[&kind].eligible == 0 {
                let message = format!("canary.nodeSelector matches no node of kind {}", kind.join("/"));
                admission.tally.obstacles.push(Obstacle::overall(Severity::NeedsPerson, "NoCanary", message));
            }
            let name = kind.join("/");
            let others_run = admission.budget.canary_kind.as_ref().is_some_and(|running| *running != name);
            let (active, waiting) = self.canaries_in_flight(&name);
            // A kind whose nodes are all blocked, or waiting for jobs, holds up no other.
            if !others_run && admission.admit(&candidates, needed(&kind).saturating_sub(active), waiting) {
                return;
            }
        }
        if admission.budget.canary_kind.is_none() {
            admission.admit(&proven, usize::MAX, 0);
        }
    }

    /// The vendor's ways of asking for one node: two annotations, or relabelling a failed node.
    pub fn is_requested(&self, served: &Served) -> bool {
        let view = &served.view;
        let failed = view.phase() == Some(Phase::Failed) || self.failure_on(view).is_some();
        view.node.annotations.is_true(view.names.requested_annotation)
            || (view.awaits_safe_load() && !view.is_held() && !failed)
            || (failed && view.is_labelled(Progress::Required))
    }

    /// By hand, somebody deleted the driver's pod, and GPU users keep its successor from starting.
    pub fn cannot_unload(&self, served: &Served<'_, 'a>, pass: &mut Pass) -> bool {
        let (view, rules) = (&served.view, &self.stack.upgrade);
        let crashes = view.driver.is_some_and(|(_, pod)| pod.init_restarts > 0);
        if rules.automatic
            || !view.names.starts_on_pod_deletion
            || !crashes
            || view.is_held()
            || self.failure_on(view).is_some()
        {
            return false;
        }
        let survey = self.engine.current_survey(view, rules, pass);
        survey.is_some_and(|survey| survey.pods.iter().any(|pod| self.engine.uses_gpu(pod, rules)))
    }

    pub fn failure_on(&self, view: &View) -> Option<&Failure> {
        self.failures.iter().find(|failure| *failure.node == **view.name)
    }

    /// Nodes without the label form the last group.
    pub fn group_of(&self, view: &View<'a>) -> Option<(bool, &'a str)> {
        let value = view.node.labels.get(self.stack.upgrade.group_by.as_ref()?);
        Some((value.is_none(), value.unwrap_or_default()))
    }

    fn current_group(&self, waiting: &[&Served<'_, 'a>]) -> Option<(bool, &'a str)> {
        let in_flight = self
            .nodes
            .iter()
            .filter(|served| served.view.phase().is_some_and(|phase| phase != Phase::Failed));
        let unfinished = waiting
            .iter()
            .copied()
            .chain(in_flight)
            .filter(|Served { view, .. }| !view.is_skipped() && !view.in_repair);
        unfinished.filter_map(|served| self.group_of(&served.view)).min()
    }

    pub fn canaries(&self) -> BTreeMap<NodeKind<'a>, Canaries> {
        let mut kinds = BTreeMap::<_, Canaries>::new();
        for Served { view, goal } in self.nodes {
            let Some(goal) = goal else { continue };
            let canaries = kinds.entry(kind_of(view, &goal.driver.identity.pool)).or_default();
            canaries.eligible += usize::from(view.node.labels.matches(&self.stack.upgrade.canary_selector));
            canaries.passed += usize::from(view.proves(goal.hash()));
        }
        kinds
    }

    /// Those past the wait for jobs, and those in it. They are found by their state, because a node
    /// loses the label that names its GPU while its driver is down.
    fn canaries_in_flight(&self, kind: &str) -> (usize, usize) {
        let states = self.nodes.iter().filter_map(|served| served.view.state.as_ref());
        let canaries =
            states.filter(|state| state.canary.as_deref() == Some(kind) && state.phase != Phase::Failed);
        let (active, waiting): (Vec<_>, Vec<_>) = canaries.partition(|state| state.holds_place());
        (active.len(), waiting.len())
    }
}

pub fn kind_of<'a>(view: &View<'a>, pool: &'a str) -> NodeKind<'a> {
    [pool, &view.node.system.architecture, view.node.labels.get(view.names.model_label).unwrap_or_default()]
}

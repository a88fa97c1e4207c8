//! Sorts a stack's nodes into those in flight, those that wait and those that are done.

use super::budget::Budget;
use super::pins::NO_DRIVER;
use super::report::{Obstacle, Severity, Tally};
use super::revisions::Goal;
use super::state::{Failure, Phase, State};
use super::step::{Flight, RESTART_LIMIT};
use super::swaps::Swaps;
use super::view::{AUTOSCALER_MARKS, View};
use super::{Outcome, Pass, Rollout, Served};
use crate::stack::{NodeDriver, Progress};

impl<'e, 'a> Rollout<'e, 'a> {
    /// Nodes that bring their own driver count too, while we have them out for repair.
    pub fn budget(&self) -> Budget {
        let mut budget = Budget::new(&self.stack.upgrade, self.nodes.iter().map(|served| &served.view));
        let counted = self.nodes.iter().filter(|served| served.view.in_repair).count();
        let others = self.engine.in_repair(self.stack).count() - counted;
        (budget.down, budget.held) = (budget.down + others, budget.held + others);
        budget
    }

    /// `obstacles` are those that are known already.
    pub fn run(&self, obstacles: Vec<Obstacle>, pass: &mut Pass) -> Outcome {
        let mut budget = self.budget();
        let mut swaps = Swaps::new(self.nodes, budget.max_unavailable);
        let (mut outcome, mut tally, mut waiting) =
            (Outcome::default(), Tally { obstacles, ..Tally::default() }, Vec::new());
        for served in self.nodes {
            let view = &served.view;
            tally.counts.total += 1;
            let waits = match &view.state {
                Some(state) => self.fly(served, state, &mut budget, &mut tally, pass),
                None => self.tend(served, &mut swaps, &mut tally, pass),
            };
            if waits {
                waiting.push(served);
            }
            let pod = view.driver.map(|(_, pod)| pod);
            let driver = NodeDriver {
                ready_since: pod.filter(|pod| pod.ready).map(|pod| pod.created),
                upgrade_started: view
                    .state
                    .as_ref()
                    .filter(|state| state.phase != Phase::Failed)
                    .map(|state| state.started),
            };
            if driver.ready_since.or(driver.upgrade_started).is_none() {
                outcome.unready.push((view.name.clone(), pod.cloned()));
            }
            outcome.drivers.insert(view.name.clone(), driver);
        }
        if !waiting.is_empty() {
            self.advance(&waiting, &mut budget, &mut tally, pass);
        }
        let is_left_down = |failure: &Failure| {
            self.nodes.iter().any(|Served { view, .. }| {
                **view.name == *failure.node && view.phase() == Some(Phase::Failed)
            })
        };
        let still_matter = self
            .failures
            .iter()
            .filter(|failure| self.stopped || self.stack.nodes.contains_key(&*failure.node));
        for failure in still_matter {
            tally.counts.failed += 1;
            tally.obstacles.push(self.obstacle_for(failure, is_left_down(failure)));
        }
        Outcome {
            status: Some(self.report(tally, pass)),
            room: budget.room(),
            has_failed: !self.failures.is_empty(),
            ..outcome
        }
    }

    /// Steps a node that is in our hands. Says whether it waits to be started again.
    fn fly(
        &self,
        served: &Served<'e, 'a>,
        state: &State,
        budget: &mut Budget,
        tally: &mut Tally,
        pass: &mut Pass,
    ) -> bool {
        let Self { engine, stack, stopped, .. } = *self;
        let Served { view, goal } = served;
        let flight =
            Flight { engine, view, state, stack: Some(stack), goal: *goal, rules: &stack.upgrade, stopped };
        let obstacle = flight.step(budget, pass);
        if state.phase != Phase::Failed {
            tally.counts.in_progress += 1;
            tally.moving |= obstacle.as_ref().is_none_or(|obstacle| obstacle.severity == Severity::Expected);
            tally.obstacles.extend(obstacle);
            return false;
        }
        if self.failure_on(view).is_none() {
            tally.counts.failed += 1;
            let message =
                "is still cordoned after a failed upgrade; `gpu-operator upgrade start` starts it at once";
            tally
                .obstacles
                .push(Obstacle::on(view, Severity::MayPass, "NodeFailed", message).since(state.since));
        }
        let is_leaving = pass.draft.nodes.get(view.name).is_some_and(|(_, events)| !events.is_empty());
        !is_leaving && (self.failure_on(view).is_none() || self.is_requested(served))
    }

    /// Pins and labels a node that is not in our hands. Says whether it waits for an upgrade.
    fn tend(
        &self,
        served: &Served<'e, 'a>,
        swaps: &mut Swaps<'a>,
        tally: &mut Tally,
        pass: &mut Pass,
    ) -> bool {
        let (view, rules) = (&served.view, &self.stack.upgrade);
        if view.garbled {
            let message = format!(
                "annotation {} cannot be read; remove it, uncordon the node, and remove the annotations {} unless \
                 they are yours",
                view.names.state_annotation,
                AUTOSCALER_MARKS.join(" and "),
            );
            tally.obstacles.push(Obstacle::on(view, Severity::NeedsPerson, "UnreadableState", message));
            return false;
        }
        let Some(goal) = served.goal else {
            let severity = if self.stack.incomplete() { Severity::NeedsPerson } else { Severity::MayPass };
            tally.obstacles.push(Obstacle::on(
                view,
                severity,
                "Frozen",
                "keeps its driver until the policy can name one for it",
            ));
            return false;
        };
        if view.pin.is_none() {
            let obstacle = self.engine.pin_new(view, goal, rules, swaps, pass);
            tally.counts.pending += 1;
            tally.preparing |= obstacle.is_none();
            tally.obstacles.extend(obstacle);
            return false;
        }
        let requested = self.is_requested(served) || self.cannot_unload(served, pass);
        let progress = match self.failure_on(view) {
            _ if requested => Progress::Required,
            Some(_) => Progress::Failed,
            None if view.runs(goal.hash()) => Progress::Done,
            None => Progress::Required,
        };
        if progress == Progress::Required {
            tally.counts.pending += 1;
        } else if progress == Progress::Done {
            self.count_current(view, goal, tally, pass);
        }
        if self.engine.rescue(view, goal, rules, pass) {
            tally.preparing = true;
            return false;
        }
        tally.obstacles.extend(lost_driver(view, goal));
        let mut patch = view.labelled(rules.automatic.then_some(progress));
        if view.setback(goal).is_none() || progress == Progress::Done {
            view.note_setback(None, &mut patch);
        }
        pass.draft.patch_node(view.name, patch, None);
        progress == Progress::Required
    }

    /// A first install has no driver to go back to, so one that does not come up is only reported.
    fn count_current(&self, view: &View, goal: &Goal, tally: &mut Tally, pass: &mut Pass) {
        if view.pinned.is_some_and(|pinned| pinned.has_worked(goal.hash())) {
            tally.counts.updated += 1;
            return;
        }
        let failing = view.driver.map(|(_, pod)| pod).filter(|pod| {
            pod.pull_failed
                || pod.restarts.max(pod.init_restarts) >= RESTART_LIMIT
                || pass.draft.is_due(pod.created + self.stack.upgrade.timeout, self.engine.now)
        });
        if self.building.contains(goal.hash()) {
            tally.counts.pending += 1;
        } else if let Some(pod) = failing {
            let message = format!(
                "driver {} has not come up anywhere: {}",
                goal.driver.identity.version,
                pod.describe()
            );
            tally.obstacles.push(Obstacle::on(view, Severity::Stops, "InstallFailed", message));
            tally.counts.failed += 1;
        } else {
            tally.counts.in_progress += 1;
            tally.moving = true;
        }
    }
}

/// Only the DaemonSet of a wanted driver can be made again.
fn lost_driver(view: &View, goal: &Goal) -> Option<Obstacle> {
    let pin = view.pin.filter(|pin| *pin != NO_DRIVER && view.pinned.is_none() && goal.revision.is_some())?;
    let message = format!(
        "has no driver, as DaemonSet {pin} was deleted; put that driver back in the policy, or move the node on with \
         `gpu-operator upgrade start`"
    );
    Some(Obstacle::on(view, Severity::NeedsPerson, "DriverDeleted", message))
}

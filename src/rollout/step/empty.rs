//! From the cordon until the pin moves: waiting for jobs, and evicting.

use super::Flight;
use crate::fleet::Survey;
use crate::rollout::Pass;
use crate::rollout::budget::Budget;
use crate::rollout::report::{Obstacle, Severity};
use crate::rollout::state::{Phase, State};
use crate::rollout::users::Users;
use crate::stack::UPGRADE_TAINT;

impl Flight<'_, '_> {
    pub(super) fn empty(&self, budget: &mut Budget, pass: &mut Pass) -> Option<Obstacle> {
        let Self { engine, view, state, rules, .. } = *self;
        pass.keep_survey(view.name);
        // Any survey from this phase will do to wait and evict by.
        let recent = engine.survey(view, rules).filter(|survey| survey.asked_at > state.since);
        let survey = recent.or_else(|| engine.current_survey(view, rules, pass))?;
        let mut users = engine.users(view, survey, rules, state.started, state.phase == Phase::Draining);
        if let Some(first) = users.awaited.first() {
            if state.phase != Phase::Waiting {
                return self.write(view.hold(self.enter(Phase::Waiting)), None, pass);
            }
            users.wait_ends.map(|ends| pass.draft.is_due(ends, engine.now));
            engine.await_pods(view, survey, &users.awaited, pass);
            engine.poll(view, survey, rules, pass);
            let message = format!("waiting for pod {} to finish", first.path());
            return Some(
                Obstacle::on(view, Severity::Expected, "WaitingForJobs", message).since(state.started),
            );
        }
        if state.phase == Phase::Waiting && !state.returning && !budget.take_place(state) {
            return None;
        }
        if state.phase != Phase::Waiting && view.has_taint(UPGRADE_TAINT) {
            engine.spare_intruders(view, rules, state.since, &mut users);
        }
        if let Some(obstacle) = &users.immovable {
            engine.poll(view, survey, rules, pass);
            return self.blocked(obstacle.clone(), pass);
        }
        let phase = if users.drains { Phase::Draining } else { Phase::Evicting };
        if state.phase != phase {
            self.write(view.hold(self.enter(phase)), None, pass)
        } else if users.to_evict.is_empty() {
            self.move_pin(pass)
        } else {
            self.evict(survey, &users, pass)
        }
    }

    fn evict(&self, survey: &Survey, users: &Users, pass: &mut Pass) -> Option<Obstacle> {
        let Self { engine, view, state, rules, .. } = *self;
        if users.would_return() && !view.has_taint(UPGRADE_TAINT) {
            return self.write(view.tainted(UPGRADE_TAINT), None, pass);
        }
        let stuck = engine.see_off(view, survey, users, rules, pass)?;
        let drain = rules.drain.as_ref();
        let timeout = drain.filter(|_| users.drains).map_or(&rules.removal, |drain| &drain.removal).timeout;
        if !timeout.is_some_and(|timeout| engine.has_timed_out(state.since, timeout, pass)) {
            Some(stuck)
        } else if drain.is_some() && !users.drains {
            self.write(view.hold(self.enter(Phase::Draining)), None, pass)
        } else {
            self.blocked(stuck, pass)
        }
    }

    /// The one step that stops a driver. The survey is of this very version of the cordoned node,
    /// and the write fails if the node has changed since.
    fn move_pin(&self, pass: &mut Pass) -> Option<Obstacle> {
        let Self { engine, view, state, rules, .. } = *self;
        let survey = engine.current_survey(view, rules, pass)?;
        if engine.is_testing(view) || !engine.confirm_settled(view, survey, rules, pass) {
            return None;
        }
        let stays = view.pin == Some(&state.to)
            && view.runs(&state.revision)
            && (view.driver.is_some_and(|(_, pod)| pod.ready && pod.restarts == 0)
                || view.awaits_safe_load());
        let reboots = rules.reboot && !self.has_rebooted();
        let mut patch = view.hold(State {
            boot_id: state.boot_id.clone().or(reboots.then(|| view.node.boot_id.to_string())),
            old_driver: view.driver.filter(|_| !stays).map(|(key, _)| key.uid.to_string()),
            old_validator: view.validator.map(|(key, _)| key.uid.to_string()),
            ..self.enter(if reboots { Phase::Rebooting } else { Phase::Installing })
        });
        patch.label(view.node, view.names.pin_label, Some(&state.to));
        self.write(patch, None, pass)
    }
}

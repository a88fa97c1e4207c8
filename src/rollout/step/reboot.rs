//! The one reboot of an upgrade. The boot ID proves it, and the pod that asks for it does nothing
//! under another ID, so no crash or repeat gives a second one.

use super::Flight;
use crate::fleet::{PodPhase, Survey};
use crate::rollout::Pass;
use crate::rollout::report::{Obstacle, Severity};
use crate::rollout::state::{Phase, State};
use crate::rollout::tasks::Reboot;

impl<'a> Flight<'_, 'a> {
    pub(super) fn has_rebooted(&self) -> bool {
        self.state.boot_id.as_ref().is_some_and(|before| **before != *self.view.node.boot_id)
    }

    pub(super) fn reboot(&self, pass: &mut Pass) -> Option<Obstacle> {
        let Self { engine, view, state, rules, .. } = *self;
        if view.node.ready && (self.has_rebooted() || !rules.reboot || self.stack.is_none()) {
            self.still_empty(pass)?;
            // What a pod reported before the reboot proves nothing.
            let next = State {
                old_driver: view.driver.map(|(key, _)| key.uid.to_string()),
                old_validator: view.validator.map(|(key, _)| key.uid.to_string()),
                ..self.enter(Phase::Installing)
            };
            return self.write(view.hold(next), None, pass);
        }
        if engine.has_timed_out(state.since, rules.timeout, pass) {
            let lack = if self.driver_has_started() {
                "the node has not come back from a reboot".into()
            } else {
                self.driver_trouble()
            };
            return self.time_out(&lack, pass);
        }
        let name = engine.task_name("driver-reboot", (&view.node.uid, &state.boot_id));
        match (engine.task(view, &name, pass), view.driver) {
            _ if !view.node.ready => None,
            (Some(pod), _) => (pod.phase == PodPhase::Failed)
                .then(|| Obstacle::on(view, Severity::MayPass, "RebootFailed", pod.tell())),
            (None, Some((key, pod))) if self.old_driver_runs() => {
                engine.delete_pod(key, pod, pass);
                None
            }
            (None, _) if self.driver_has_started() => self.ask_for_reboot(&name, pass),
            (None, _) => None,
        }
    }

    /// Its images are on the node, and it has prepared the host for the next boot.
    fn driver_has_started(&self) -> bool {
        let has_started =
            self.view.driver.is_some_and(|(_, pod)| pod.ready || pod.restarts + pod.init_restarts > 0);
        has_started || !self.view.node.ready
    }

    fn ask_for_reboot(&self, name: &str, pass: &mut Pass) -> Option<Obstacle> {
        let Self { engine, view, state, rules, .. } = *self;
        let Some((stack, spec)) = self.stack.zip(self.goal.and_then(|goal| goal.driver.reboot_pod.clone()))
        else {
            return self.frozen();
        };
        let survey = self.still_empty(pass)?;
        let boot_id = state.boot_id.as_deref().unwrap_or_default();
        let reboot = Reboot { name, spec, boot_id, since: state.since, limit: rules.timeout };
        engine.ask_for_reboot(view, stack, rules, survey, reboot, pass)
    }

    /// A fresh survey with no GPU user in it. One who has got past the cordon is dealt with first.
    fn still_empty(&self, pass: &mut Pass) -> Option<&'a Survey> {
        let Self { engine, view, rules, .. } = *self;
        let survey = engine.current_survey(view, rules, pass)?;
        if survey.pods.iter().any(|pod| engine.uses_gpu(pod, rules)) {
            self.write(view.hold(self.enter(Phase::Evicting)), None, pass);
            return None;
        }
        engine.confirm(view, survey, rules, pass).then_some(survey)
    }
}

//! From the new driver's pod until the node has proved that it works.

use jiff::SignedDuration;

use super::{Flight, RESTART_LIMIT};
use crate::fleet::{Pod, PodPhase};
use crate::rollout::report::{Obstacle, Severity};
use crate::rollout::state::{Phase, State};
use crate::rollout::{CLOCK_SKEW, Pass};
use crate::stack::NodePatch;

impl Flight<'_, '_> {
    pub(super) fn install(&self, pass: &mut Pass) -> Option<Obstacle> {
        let Self { engine, view, state, .. } = *self;

        if let Some(key) = view.names.safe_load_annotation.filter(|_| view.awaits_safe_load()) {
            let mut patch = NodePatch::default();
            patch.annotation(view.node, key, None);
            return self.write(patch, None, pass);
        }
        match view.driver {
            Some((key, pod)) if self.old_driver_runs() => engine.delete_pod(key, pod, pass),
            Some((_, pod)) if pod.ready && pod.restarts < RESTART_LIMIT => {
                self.replace_old_validator(pod, pass);
                return self.write(
                    view.hold(State { phase: Phase::Validating, ..state.clone() }),
                    None,
                    pass,
                );
            }
            _ => {}
        }
        let refused = self
            .refusal()
            .map(|_| Obstacle::on(view, Severity::MayPass, "PodRefused", self.driver_trouble()));
        self.judge(self.driver_trouble(), pass).or(refused)
    }

    /// Why the node has no driver pod, if the DaemonSet controller has said.
    fn refusal(&self) -> Option<&str> {
        let key = self.view.pinned.filter(|_| self.view.driver.is_none())?.stored.key;
        self.engine.fleet.pod_refusal(&key.namespace, &key.name)
    }

    pub(super) fn old_driver_runs(&self) -> bool {
        self.view.driver.is_some_and(|(key, _)| self.state.old_driver.as_deref() == Some(&key.uid))
    }

    pub(super) fn validate(&self, pass: &mut Pass) -> Option<Obstacle> {
        let Self { engine, view, state, rules, .. } = *self;
        if let Some(lack) = self.unproven(pass) {
            return self.judge(lack, pass);
        }
        if self.stack.is_some() && self.goal.is_none() {
            return self.frozen();
        }
        if state.returning {
            return self.finish(pass);
        }
        if let (Some(job), Some(stack), Some(goal)) = (&rules.validation_job, self.stack, self.goal) {
            match engine.test_pod(view, stack, goal, state, job, pass) {
                Some(pod) if pod.phase == PodPhase::Succeeded => {}
                Some(pod) if pod.phase == PodPhase::Failed => {
                    return self.fail(format!("the validation job failed: {}", pod.describe()), false, pass);
                }
                _ => return self.judge("the validation job has not finished".into(), pass),
            }
        }
        if state.canary.is_some() && rules.soak.is_positive() {
            return self.write(view.hold(self.enter(Phase::Soaking)), None, pass);
        }
        self.finish(pass)
    }

    /// What is still missing for the node to count as working on its new driver.
    pub(super) fn unproven(&self, pass: &mut Pass) -> Option<String> {
        let Self { view, state, .. } = *self;
        let Some((_, driver)) = view.driver.filter(|(_, pod)| pod.ready && pod.restarts < RESTART_LIMIT)
        else {
            return Some(self.driver_trouble());
        };
        match view.validator {
            _ if !view.needs_validator => {}
            None => return Some("there is no validator pod".into()),
            Some(_) if self.replace_old_validator(driver, pass) => {
                return Some("the old validator pod has not gone".into());
            }
            Some((_, pod)) if !pod.ready => return Some(pod.describe()),
            Some(_) => {}
        }
        // The count may have been lowered on purpose, which must not strand the node as well.
        let (gpus, needed) = (view.gpus(), if state.returning { state.gpus.min(1) } else { state.gpus });
        (self.stack.is_some() && gpus < needed)
            .then(|| format!("it offers {gpus} GPUs, and had {}", state.gpus))
    }

    /// A validator that may have passed on the old driver proves nothing. Says whether there is one.
    fn replace_old_validator(&self, driver: &Pod, pass: &mut Pass) -> bool {
        let Self { engine, view, state, .. } = *self;
        let Some((key, pod)) = view.validator else { return false };
        let is_known = state.old_validator.as_deref() == Some(&key.uid);
        // Once the cluster's clock has been set back, every new pod looks older than the driver.
        let is_older = pod.created < driver.created
            && driver.created <= engine.now + CLOCK_SKEW
            && state.phase != Phase::Soaking;
        if is_known || (is_older && pass.draft.is_due(driver.created, engine.now)) {
            engine.delete_pod(key, pod, pass);
        }
        is_known || is_older
    }

    pub(super) fn driver_trouble(&self) -> String {
        match self.view.driver {
            _ if !self.view.node.ready => "the node is not Ready".into(),
            Some((_, pod)) if pod.restarts >= RESTART_LIMIT => {
                format!("pod {} restarted {RESTART_LIMIT} times (CrashLoopBackOff)", pod.name)
            }
            Some((_, pod)) => pod.describe(),
            None => self.refusal().map_or("there is no driver pod".into(), |refusal| {
                format!("there is no driver pod: {refusal}")
            }),
        }
    }

    /// Fails the node if its driver keeps crashing or its time is up.
    fn judge(&self, lack: String, pass: &mut Pass) -> Option<Obstacle> {
        let pod = self.view.driver.map(|(_, pod)| pod).filter(|_| !self.old_driver_runs());
        let limit = self.rules.timeout
            + if self.state.phase == Phase::Soaking { self.rules.soak } else { SignedDuration::ZERO };
        if pod.is_some_and(|pod| pod.restarts >= RESTART_LIMIT) {
            self.fail(self.driver_trouble(), false, pass)
        } else if pod.is_some_and(|pod| pod.init_restarts >= RESTART_LIMIT) {
            self.fail(format!("the old driver could not be unloaded, and may be in use: {lack}"), true, pass)
        } else if self.engine.has_timed_out(self.state.since, limit, pass) {
            self.time_out(&lack, pass)
        } else {
            None
        }
    }

    pub(super) fn soak(&self, pass: &mut Pass) -> Option<Obstacle> {
        let superseded =
            self.stack.is_none() || self.goal.is_some_and(|goal| goal.hash() != self.state.revision);
        match self.unproven(pass) {
            Some(lack) => self.judge(lack, pass),
            None if superseded || pass.draft.is_due(self.state.since + self.rules.soak, self.engine.now) => {
                self.finish(pass)
            }
            None => None,
        }
    }
}

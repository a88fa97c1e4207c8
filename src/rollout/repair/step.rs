//! One node's repair, from the taint on.

use jiff::SignedDuration;

use super::state::RepairState;
use super::{Ward, note_start};
use crate::action::Event;
use crate::api::status::{RepairOutcome, RepairStep};
use crate::fleet::PodPhase;
use crate::rollout::Pass;
use crate::rollout::tasks::Reboot;
use crate::rollout::view::View;
use crate::stack::repair::{NodeRecord, SKIP_REPAIR};
use crate::stack::{NodePatch, Upgrade};

/// How long a fault may take to clear once the node has passed its test.
const CLEARING: SignedDuration = SignedDuration::from_mins(15);

/// A node in repair.
pub struct Case<'c, 'e, 'a> {
    pub ward: &'c Ward<'e, 'a>,
    pub view: &'c View<'a>,
    pub state: &'c RepairState,
    pub record: &'c NodeRecord,
}

pub enum Next {
    Write(Box<(NodePatch, Vec<Event>)>),
    /// For what, in words.
    Wait(String),
    /// The same, for what has gone on too long to pass by itself.
    Stuck(String),
}

impl Next {
    pub fn write(patch: NodePatch, event: Option<Event>) -> Self {
        Self::Write(Box::new((patch, Vec::from_iter(event))))
    }
}

impl Case<'_, '_, '_> {
    pub fn step(&self, pass: &mut Pass) -> Next {
        let Self { ward, view, state, .. } = *self;
        let (names, labels) = (ward.rules.names, &view.node.labels);
        if !state.keeps_pods_off(view.node) || labels.is_true(SKIP_REPAIR) {
            return match ward.engine.has_running_task(view) && state.keeps_pods_off(view.node) {
                true => Next::Wait("the repair's pod is being removed".into()),
                false => self.hand_back(RepairOutcome::TakenBack, "ended", "a person took it back"),
            };
        }
        let mut next =
            match (state.step, labels.is_true(names.abort_label), labels.is_true(names.resume_label)) {
                (_, true, _) if state.is_under_way() => self.fail("a person aborted the repair".into()),
                (RepairStep::Failed, true, _) => self.go(RepairState { may_heal: false, ..state.clone() }),
                (RepairStep::Paused, _, true) => self.go(self.after_pause()),
                (RepairStep::Failed, _, true) => self.start_again(),
                (_, false, false) => return self.advance(pass),
                _ => Next::write(NodePatch::default(), None),
            };
        if let Next::Write(write) = &mut next {
            write.0.label(view.node, names.abort_label, None);
            write.0.label(view.node, names.resume_label, None);
        }
        next
    }

    fn advance(&self, pass: &mut Pass) -> Next {
        let Self { ward, state, .. } = *self;
        let (remedy, resume) = (&state.remedy, ward.rules.names.resume_label);
        let taints = ward.rules.taints(&remedy.node_condition);
        match state.step {
            _ if taints != state.taints => Next::write(state.retaint(self.view, taints), None),
            RepairStep::Waiting | RepairStep::AwaitingApproval | RepairStep::Draining => self.drain(pass),
            RepairStep::Paused => {
                let action = remedy.notify_remediation_message.as_deref().unwrap_or("It needs work by hand.");
                Next::Wait(format!("{} Then label it {resume}=true", action.trim_end()))
            }
            RepairStep::Rebooting => self.reboot(pass),
            RepairStep::Starting => self.await_stack(pass),
            RepairStep::Testing => self.test(pass),
            RepairStep::Clearing | RepairStep::Confirming => self.confirm(pass),
            RepairStep::Quarantined => Next::Wait("it is empty, and waits to be replaced".into()),
            RepairStep::Failed => self.stay_out(pass),
        }
    }

    /// The upgrade policy's `gpuConsumers` use a GPU here too.
    fn eviction(&self) -> Upgrade {
        let mut rules = self.ward.rules.eviction.clone();
        rules.gpu_consumers.clone_from(&self.ward.driver_stack(self.view.name).upgrade.gpu_consumers);
        rules
    }

    /// How long a node's pods may take to start, as in an upgrade.
    fn patience(&self) -> SignedDuration {
        self.ward.driver_stack(self.view.name).upgrade.timeout
    }

    fn drain(&self, pass: &mut Pass) -> Next {
        if let Err(next) = self.empty(&self.eviction(), pass) {
            return next;
        }
        let remedy = &self.state.remedy;
        match &self.state.failure {
            Some(failure) => self.fail(failure.clone()),
            None if remedy.quarantine_only => {
                let event =
                    self.ward.engine.repair_event("ended", true, "The node is empty and in quarantine");
                self.end(
                    self.enter(RepairStep::Quarantined).hold(self.view),
                    RepairOutcome::Quarantined,
                    event,
                )
            }
            None if remedy.physical_action_needed => self.go(self.enter(RepairStep::Paused)),
            None => self.go(self.after_pause()),
        }
    }

    fn after_pause(&self) -> RepairState {
        match self.state.remedy.skip_reboot_step {
            true => self.starting(),
            false => RepairState {
                boot_id: Some(self.view.node.boot_id.to_string()),
                ..self.enter(RepairStep::Rebooting)
            },
        }
    }

    fn starting(&self) -> RepairState {
        let old_validator = self.view.validator.map(|(key, _)| key.uid.to_string());
        RepairState { old_validator, ..self.enter(RepairStep::Starting) }
    }

    fn reboot(&self, pass: &mut Pass) -> Next {
        let Self { ward, view, state, .. } = *self;
        let (engine, limit) = (ward.engine, ward.rules.reboot_timeout);
        let boot_id = state.boot_id.as_deref().unwrap_or_default();
        if view.node.ready && *view.node.boot_id != *boot_id {
            return self.go(self.starting());
        }
        if engine.has_timed_out(state.since, limit, pass) {
            return self.fail(format!("it has not come back from a reboot within {limit:#}"));
        }
        // A second repair of the same boot must not find the pod of the first.
        let name = engine.task_name("repair-reboot", (&view.node.uid, state.started));
        let waiting = match engine.task(view, &name, pass) {
            Some(pod) => (pod.phase == PodPhase::Failed && view.node.ready).then(|| pod.tell()),
            None if !view.node.ready => None,
            None => {
                let rules = &self.eviction();
                let survey = match self.empty(rules, pass) {
                    Ok(survey) => survey,
                    Err(next) => return next,
                };
                let spec = ward.rules.reboot_pod.clone();
                let reboot = Reboot { name: &name, spec, boot_id, since: state.since, limit };
                let obstacle = engine.ask_for_reboot(view, ward.stack, rules, survey, reboot, pass);
                obstacle.map(|obstacle| obstacle.cause().to_owned())
            }
        };
        Next::Wait(waiting.unwrap_or_else(|| "it has yet to show a new boot ID".into()))
    }

    /// What is missing for the node to be Ready with a working driver, validator and device plugin.
    fn lack(&self) -> Option<String> {
        let view = self.view;
        let unready = [view.driver, view.validator].into_iter().flatten().find(|(_, pod)| !pod.ready);
        match unready {
            _ if !view.node.ready => Some("it is not Ready".into()),
            _ if view.works() => self.ward.examiner.missing_plugin(self.ward.stack, view),
            Some((_, pod)) => Some(pod.describe()),
            None => Some("its driver or validator has no pod".into()),
        }
    }

    fn await_stack(&self, pass: &mut Pass) -> Next {
        let Self { ward, view, state, .. } = *self;
        let old = view.validator.filter(|(key, _)| state.old_validator.as_deref() == Some(&key.uid));
        old.inspect(|(key, pod)| ward.engine.delete_pod(key, pod, pass));
        match old.map(|_| "its validator is being replaced".into()).or_else(|| self.lack()) {
            None if state.remedy.validation_tests_profile.recipe.is_empty() => {
                self.go(self.enter(RepairStep::Clearing))
            }
            None => self.go(self.enter(RepairStep::Testing)),
            Some(lack) => self.wait_up_to(self.patience(), lack, pass),
        }
    }

    fn test_name(&self) -> String {
        self.ward.engine.task_name("repair-test", (&self.view.node.uid, self.state.started))
    }

    fn test(&self, pass: &mut Pass) -> Next {
        let Self { ward, view, state, .. } = *self;
        let (test, name) = (&state.remedy.validation_tests_profile, self.test_name());
        let waiting = match ward.engine.task(view, &name, pass) {
            Some(pod) if pod.phase == PodPhase::Succeeded => {
                return self.go(self.enter(RepairStep::Clearing));
            }
            Some(pod) if pod.phase == PodPhase::Failed => {
                let advice = state.remedy.notify_test_failure_message.as_deref().unwrap_or_default();
                return self.fail(format!("its test failed: {} {advice}", pod.tell()).trim_end().into());
            }
            Some(pod) if pod.trouble.is_some() => pod.describe(),
            Some(_) => format!("pod {name} is testing it"),
            None => match (ward.rules.names.test_pod)(ward.stack, view.name, view.node, test) {
                Ok(None) => return self.go(self.enter(RepairStep::Clearing)),
                Ok(Some(body)) => {
                    ward.engine.start_task(view, ward.stack, &name, body, pass);
                    format!("pod {name} is testing it")
                }
                Err(problem) => problem.message,
            },
        };
        self.wait_up_to(
            self.patience() + SignedDuration::from_secs(test.total_seconds().into()),
            waiting,
            pass,
        )
    }

    fn remaining(&self) -> Option<String> {
        self.lack().or_else(|| self.ward.examiner.remaining(self.view, &self.state.remedy, self.record))
    }

    fn confirm(&self, pass: &mut Pass) -> Next {
        let Self { ward, state, .. } = *self;
        match (self.remaining(), state.step == RepairStep::Confirming) {
            (None, false) => self.go(self.enter(RepairStep::Confirming)),
            (None, true) if pass.draft.is_due(state.since + ward.rules.confirmation, ward.engine.now) => {
                self.hand_back(RepairOutcome::Repaired, "succeeded", "it is repaired")
            }
            (None, true) => {
                Next::Wait(format!("it returns after {:#} without a fault", ward.rules.confirmation))
            }
            (Some(_), true) => self.go(self.enter(RepairStep::Clearing)),
            (Some(sign), false) if ward.engine.has_timed_out(state.since, CLEARING, pass) => {
                let state = &RepairState { may_heal: true, ..state.clone() };
                Case { state, ..*self }.fail(format!("its fault has not cleared within {CLEARING:#}: {sign}"))
            }
            (Some(sign), false) => Next::Wait(sign),
        }
    }

    fn stay_out(&self, pass: &mut Pass) -> Next {
        let Self { ward, view, state, .. } = *self;
        if state.may_heal && self.remaining().is_none() {
            return self.go(RepairState {
                may_heal: false,
                failure: None,
                ..self.enter(RepairStep::Confirming)
            });
        }
        let name = self.test_name();
        let failed_test =
            ward.engine.task(view, &name, pass).is_some_and(|pod| pod.phase == PodPhase::Failed);
        if !failed_test || pass.draft.is_due(state.since + ward.rules.keep_failed_test, ward.engine.now) {
            pass.tasks.remove(&name);
        }
        Next::Wait(state.failure.clone().unwrap_or_default())
    }

    fn start_again(&self) -> Next {
        let Self { ward, view, state, .. } = *self;
        let mut remedies = ward.rules.remedies.iter();
        let remedy =
            remedies.find(|it| it.node_condition == state.remedy.node_condition).unwrap_or(&state.remedy);
        let again = RepairState {
            started: ward.engine.now,
            remedy: remedy.clone(),
            failure: None,
            may_heal: false,
            ..self.enter(RepairStep::Draining)
        };
        let mut record = self.record.clone();
        note_start(&mut record, &again, None);
        let mut patch = again.hold(view);
        record.store(ward.rules.names, view.node, &mut patch);
        Next::write(
            patch,
            Some(ward.engine.repair_event("required", true, "A person started the repair again")),
        )
    }

    fn wait_up_to(&self, limit: SignedDuration, lack: String, pass: &mut Pass) -> Next {
        match self.ward.engine.has_timed_out(self.state.since, limit, pass) {
            true => self.fail(format!("timed out after {limit:#}: {lack}")),
            false => Next::Wait(lack),
        }
    }

    pub(super) fn fail(&self, cause: String) -> Next {
        let event = self.ward.engine.repair_event("failed", true, format!("The node stays out: {cause}"));
        let failed = RepairState { failure: Some(cause), ..self.enter(RepairStep::Failed) };
        self.end(failed.hold(self.view), RepairOutcome::Failed, event)
    }

    fn hand_back(&self, outcome: RepairOutcome, kind: &str, cause: &str) -> Next {
        let event =
            self.ward.engine.repair_event(kind, false, format!("The node is in service again: {cause}"));
        self.end(self.state.release(self.view), outcome, event)
    }

    fn end(&self, mut patch: NodePatch, outcome: RepairOutcome, event: Event) -> Next {
        let mut record = self.record.clone();
        let is_taken_back = outcome == RepairOutcome::TakenBack;
        if let Some(run) = record.history.last_mut().filter(|run| run.outcome.is_none() || !is_taken_back) {
            run.outcome = Some(outcome);
        }
        if is_taken_back {
            // The person accepts the node as it is now.
            record.dismissed = Some(self.state.remedy.node_condition.clone());
            record.gpus = record.gpus.min(self.view.gpus());
        }
        record.store(self.ward.rules.names, self.view.node, &mut patch);
        Next::write(patch, Some(event))
    }

    fn enter(&self, step: RepairStep) -> RepairState {
        self.state.enter(step, self.ward.engine.now)
    }

    fn go(&self, state: RepairState) -> Next {
        Next::write(state.hold(self.view), None)
    }
}

//! Lists of a node's pods: when to ask for one, and when one is recent enough to act on.

use jiff::SignedDuration;

use super::view::View;
use super::{Engine, Pass};
use crate::action::Action;
use crate::fleet::{Survey, Workload};
use crate::stack::Upgrade;

/// Time for the scheduler to see a cordon or taint and finish the bindings that it had begun.
pub const SETTLE: SignedDuration = SignedDuration::from_millis(250);
/// Time for a pending pod to take the place of one that has gone. The scheduler backs off for 10 s at most.
const RETURN: SignedDuration = SignedDuration::from_secs(15);
/// Each list may cost the API server a scan of all pods.
const SURVEYS_PER_PASS: usize = 32;
/// How old a survey may be when a driver is removed on its word.
const FRESH: SignedDuration = SignedDuration::from_secs(5);

impl<'a> Engine<'a> {
    /// The node's survey, of whatever age.
    pub fn survey(&self, view: &View, rules: &Upgrade) -> Option<&'a Survey> {
        let survey = self.fleet.surveys.get(&(self.names.vendor, view.name.clone()))?;
        (!survey.outdated && (survey.with_bystanders || !self.needs_bystanders(rules))).then_some(survey)
    }

    /// A survey taken since the node last changed. Asks for one if there is none.
    pub fn current_survey(&self, view: &View, rules: &Upgrade, pass: &mut Pass) -> Option<&'a Survey> {
        pass.keep_survey(view.name);
        let survey = self
            .survey(view, rules)
            .filter(|survey| survey.node_version == self.fleet.nodes.version(view.name));
        if survey.is_none() {
            self.ask(view, rules, pass);
        }
        survey
    }

    /// Whether a survey is recent enough to remove a driver on. Asks for another if not.
    pub fn confirm(&self, view: &View, survey: &Survey, rules: &Upgrade, pass: &mut Pass) -> bool {
        let fresh = self.now.duration_since(survey.asked_at).abs() <= FRESH;
        if !fresh {
            self.ask(view, rules, pass);
        }
        fresh
    }

    /// [`Self::confirm`] for a closed node. The first survey since it changed may have missed a binding under way.
    pub fn confirm_settled(&self, view: &View, survey: &Survey, rules: &Upgrade, pass: &mut Pass) -> bool {
        let returned_by = survey.vacated_at.map(|at| at + RETURN).unwrap_or_default();
        let settled_at = returned_by.max(survey.first_asked_at + SETTLE);
        if survey.asked_at >= settled_at {
            return self.confirm(view, survey, rules, pass);
        }
        if pass.draft.is_due(settled_at, self.now) {
            self.ask(view, rules, pass);
        }
        false
    }

    /// Whether the node has just been seen to have no GPU user. Keeps looking while it has.
    pub fn is_idle(&self, view: &View, rules: &Upgrade, pass: &mut Pass) -> bool {
        let Some(survey) = self.current_survey(view, rules, pass) else { return false };
        let users: Vec<_> = survey.pods.iter().filter(|pod| self.uses_gpu(pod, rules)).collect();
        if users.is_empty() {
            return self.confirm(view, survey, rules, pass);
        }
        self.await_pods(view, survey, &users, pass);
        self.poll(view, survey, rules, pass);
        false
    }

    pub fn ask(&self, view: &View, rules: &Upgrade, pass: &mut Pass) {
        if pass.asked.len() < SURVEYS_PER_PASS && pass.asked.insert(view.name.clone()) {
            let (node, version) = (view.name.clone(), self.fleet.nodes.version(view.name));
            let ask = Action::Survey {
                names: self.names,
                node,
                version,
                with_bystanders: self.needs_bystanders(rules),
            };
            // Requests that keep failing must not use up every pass's share.
            if self.fleet.refusals.contains_key(&ask.describe()) {
                pass.asked.remove(view.name);
            }
            pass.draft.push(ask);
        }
    }

    /// Looks at a blocked node again: after a second at first, then ever more rarely, and never
    /// more than about five times a second for all of them together.
    pub fn poll(&self, view: &View, survey: &Survey, rules: &Upgrade, pass: &mut Pass) {
        let is_out = view.is_held() || view.in_repair;
        let peers = if is_out { pass.held } else { self.fleet.surveys.len() };
        let longest = (peers as i64 / 5).max(30);
        let is_slow =
            survey.awaited || (!is_out && survey.pods.iter().any(|pod| pod.is_job && pod.refusal.is_none()));
        let seconds = if is_slow { longest } else { (1_i64 << survey.repeats.min(16)).min(longest) };
        if pass.draft.is_due(survey.asked_at + SignedDuration::from_secs(seconds), self.now) {
            self.ask(view, rules, pass);
        }
    }

    pub fn await_pods(&self, view: &View, survey: &Survey, pods: &[&Workload], pass: &mut Pass) {
        if !survey.awaited && pass.watches_left > 0 {
            pass.watches_left -= 1;
            let uids = pods.iter().map(|pod| pod.uid.clone()).collect();
            pass.draft.push(Action::Await { vendor: self.names.vendor, node: view.name.clone(), uids });
        }
    }

    fn needs_bystanders(&self, rules: &Upgrade) -> bool {
        self.consumers(rules).next().is_some()
            || rules.wait_for.is_some()
            || rules.drain.is_some()
            || rules.reboot
    }
}

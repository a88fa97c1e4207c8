//! Empties a node in repair, within every disruption budget and without waiting for jobs.

use super::step::{Case, Next};
use crate::fleet::{Survey, Workload, tolerates};
use crate::rollout::Pass;
use crate::rollout::report::PATIENCE;
use crate::stack::repair::keeps_pods_away;
use crate::stack::{UPGRADE_TAINT, Upgrade};

impl<'a> Case<'_, '_, 'a> {
    /// A fresh survey that shows nobody who must leave, or else what comes first.
    pub(super) fn empty(&self, rules: &Upgrade, pass: &mut Pass) -> Result<&'a Survey, Next> {
        let (engine, view, state) = (self.ward.engine, self.view, self.state);
        let looking = || Next::Wait("its pods are being listed".into());
        let survey = engine.current_survey(view, rules, pass).ok_or_else(looking)?;
        let mut users = engine.users(view, survey, rules, state.started, true);
        let returned: Vec<_> = users.to_evict.extract_if(.., |pod| self.came_past_the_taints(pod)).collect();
        let intruder = returned.iter().find(|pod| engine.uses_gpu(pod, rules)).map(|pod| {
            format!("pod {} uses a GPU and tolerates the repair's taint; narrow its tolerations", pod.path())
        });
        let immovable = users.immovable.as_ref().map(|obstacle| obstacle.cause().to_owned()).or(intruder);
        if users.would_return() && !view.has_taint(UPGRADE_TAINT) {
            return Err(Next::write(view.tainted(UPGRADE_TAINT), None));
        }
        let leaving = users.to_evict.first().map(|pod| format!("pod {} is leaving", pod.path()));
        let stuck = leaving.as_ref().and_then(|_| engine.see_off(view, survey, &users, rules, pass));
        let stuck = stuck.map(|obstacle| obstacle.cause().to_owned());
        if immovable.is_some() {
            engine.poll(view, survey, rules, pass);
        }
        let timeout = rules.removal.timeout;
        if let Some(cause) = immovable.or(stuck) {
            let is_late = timeout.is_some_and(|limit| engine.has_timed_out(state.since, limit, pass));
            return Err(if is_late {
                self.fail(format!("it could not be emptied: {cause}"))
            } else if pass.draft.is_due(state.since + PATIENCE, engine.now) {
                Next::Stuck(cause)
            } else {
                Next::Wait(cause)
            });
        }
        leaving.map_or(Ok(()), |leaving| Err(Next::Wait(leaving)))?;
        engine.confirm_settled(view, survey, rules, pass).then_some(survey).ok_or_else(looking)
    }

    /// Evicting such a pod would only bring the next.
    fn came_past_the_taints(&self, pod: &Workload) -> bool {
        let mut taints = self.view.node.taints.iter().filter(|taint| keeps_pods_away(taint));
        pod.created > self.state.started
            && pod.gone_by.is_none()
            && !pod.is_of_daemon_set()
            && taints.all(|taint| tolerates(&pod.tolerations, taint))
    }
}

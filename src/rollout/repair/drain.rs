//! Empties a node in repair, within every disruption budget and without waiting for jobs.

use super::step::{Case, Next};
use crate::fleet::Survey;
use crate::rollout::Pass;
use crate::rollout::report::PATIENCE;
use crate::stack::{UPGRADE_TAINT, Upgrade};

impl<'a> Case<'_, '_, 'a> {
    /// A fresh survey that shows nobody who must leave, or else what comes first.
    pub(super) fn empty(&self, rules: &Upgrade, pass: &mut Pass) -> Result<&'a Survey, Next> {
        let (engine, view, state) = (self.ward.engine, self.view, self.state);
        let looking = || Next::Wait("its pods are being listed".into());
        let survey = engine.current_survey(view, rules, pass).ok_or_else(looking)?;
        let mut users = engine.users(view, survey, rules, state.started, true);
        engine.spare_intruders(view, rules, state.started, &mut users);
        let immovable = users.immovable.as_ref().map(|obstacle| obstacle.cause().to_owned());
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
}

//! What holds up the whole rollout, or one node that waits for its turn.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::admit::Candidate;
use super::adopt::Adoption;
use super::report::{Obstacle, Severity, Tally};
use super::{Pass, RepairState, Rollout};
use crate::fleet::{Cordon, Pod};

/// So many nodes do not fail to pull by chance, and more would only burden the registry.
const MANY_FAILED_PULLS: usize = 20;

impl Rollout<'_, '_> {
    /// Whether only nodes that a person starts may go.
    pub fn halted(&self, tally: &mut Tally, pass: &mut Pass) -> bool {
        let rules = &self.stack.upgrade;
        let (reason, message) = if self.stopped || !rules.automatic {
            return true;
        } else if rules.paused {
            (
                "Paused",
                "the rollout is paused by upgradePolicy.paused or `gpu-operator upgrade pause`".to_owned(),
            )
        } else if let Some(message) = self.difference_at_takeover() {
            ("Adopted", message)
        } else if let Some(key) = rules
            .group_by
            .as_ref()
            .filter(|key| !self.nodes.iter().any(|served| served.view.node.labels.has(key)))
        {
            let message = format!("upgradePolicy.groupBy is {key:?}, and no node has that label");
            tally.obstacles.push(Obstacle::overall(Severity::NeedsPerson, "NoGroups", message));
            return true;
        } else if let Some(opens) = rules.closed_until(self.engine.now) {
            pass.draft.is_due(opens, self.engine.now);
            ("OutsideWindow", format!("the next maintenance window opens at {opens}"))
        } else {
            return false;
        };
        tally.obstacles.push(Obstacle::overall(Severity::Chosen, reason, message));
        true
    }

    /// Switching operators must not by itself start a rollout.
    fn difference_at_takeover(&self) -> Option<String> {
        self.engine.revisions.iter().find_map(|revision| {
            let (difference, occasion) = revision.adoption.as_ref()?.difference.as_ref()?;
            self.stack.drivers.iter().find(|driver| Adoption::occasion(self.stack, driver) == *occasion)?;
            Some(format!(
                "{} was taken over and differs from the policy: {difference}. Correct the policy, or run \
                 `gpu-operator upgrade retry` to roll it out",
                revision.stored.key
            ))
        })
    }

    /// What rules a node out, short of looking at its pods.
    pub fn objection(&self, candidate: &Candidate) -> Option<Obstacle> {
        let Candidate { view, goal, by_hand, .. } = *candidate;
        if view.in_repair {
            let is_left_out = RepairState::of(view).is_some_and(|repair| !repair.is_under_way());
            let severity = if is_left_out { Severity::Chosen } else { Severity::Expected };
            return Some(Obstacle::on(view, severity, "InRepair", "is upgraded once it is back from repair"));
        }
        if let Some(setback) = view.setback(goal).filter(|_| !by_hand) {
            let message = format!(
                "{}. It was handed back; mend that, and run `gpu-operator upgrade retry`",
                setback.message
            );
            return Some(
                Obstacle { message, ..Obstacle::on(view, Severity::NeedsPerson, "NotEmptied", "") }
                    .since(setback.since),
            );
        }
        let keeps_version = view.pinned.map(|pinned| &pinned.stored.identity.version).filter(|version| {
            goal.driver.version_is_unset
                && !version.starts_with(&goal.driver.identity.version)
                && view.driver_ready()
                && !by_hand
        });
        let tolerations = [goal.revision, view.pinned]
            .into_iter()
            .flatten()
            .map(|revision| &revision.stored.object.pods.tolerations);
        let taint = tolerations.filter_map(|tolerations| view.node.taint_against(tolerations)).next();
        let (severity, reason, message) = if view.is_skipped() {
            (Severity::Chosen, "Skipped", format!("has the label {}=true", view.names.skip_label))
        } else if let Some(version) = keeps_version {
            (Severity::Chosen, "NoVersion", format!("keeps driver {version}, as the policy names no version"))
        } else if !view.node.ready {
            (Severity::MayPass, "NodeNotReady", "is not Ready".to_owned())
        } else if view.node.cordon != Cordon::None && !view.is_held() && !by_hand {
            let message =
                "was cordoned by someone else; uncordon it, or start it with `gpu-operator upgrade start`";
            (Severity::MayPass, "Cordoned", message.to_owned())
        } else {
            (
                Severity::MayPass,
                "Tainted",
                format!("has the taint {}, which the old or new driver does not tolerate", taint?.key),
            )
        };
        Some(Obstacle::on(view, severity, reason, message))
    }

    /// Sets aside the nodes that cannot pull. Unless the images already run somewhere, the fault
    /// is more likely the tag's than the node's, and nothing starts.
    pub fn pull_fails(&self, candidates: &mut Vec<Candidate>, tally: &mut Tally) -> bool {
        let is_late = |pod: &Pod| !pod.pulled && pod.created + self.stack.upgrade.timeout < self.engine.now;
        let (mut stops, before) = (false, candidates.len());
        let proven = OnceCell::new();
        candidates.retain(|Candidate { view, goal, pull, .. }| {
            let Some(pod) = pull.filter(|pod| pod.pull_failed || is_late(pod)) else { return true };
            if self.building.contains(goal.hash()) {
                stops = true;
                return false;
            }
            let is_fatal = pod.pull_failed && !proven.get_or_init(|| self.proven()).contains(goal.hash());
            let severity = if is_fatal { Severity::Stops } else { Severity::MayPass };
            let cause = pod.trouble.as_deref().unwrap_or("the pull has not finished in time");
            let message = format!("{cause}; see the events of pod {}/{}", pod.origin.namespace, pod.name);
            tally.obstacles.push(Obstacle::on(view, severity, "PullFailed", message));
            stops |= is_fatal;
            false
        });
        if before - candidates.len() >= MANY_FAILED_PULLS {
            candidates.retain(|candidate| candidate.by_hand || candidate.pull.is_some());
        }
        stops
    }

    /// The wanted revisions that work on some node.
    fn proven(&self) -> BTreeSet<&str> {
        let proofs =
            self.nodes.iter().filter_map(|it| Some(it.goal?.hash()).filter(|hash| it.view.proves(hash)));
        proofs.collect()
    }
}

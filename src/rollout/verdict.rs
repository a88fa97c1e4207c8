//! What is known of a revision, good or bad, and storing that on its DaemonSet.

use serde_json::{Map, Value, json};

use super::report::{Obstacle, Severity};
use super::revisions::Goal;
use super::state::{Failure, Weight};
use super::{Engine, Pass, Rollout, Served};
use crate::action::Action;
use crate::stack::{Proof, to_json};

impl Engine<'_> {
    /// The failures that count against a goal, from its DaemonSet and from nodes that are still on
    /// their way back. Brings the DaemonSet up to date with them, and with proof that it works.
    pub fn verdict(&self, goal: &Goal, nodes: &[Served], pass: &mut Pass) -> Vec<Failure> {
        let Some(revision) = goal.revision else { return Vec::new() };
        let views = || nodes.iter().map(|served| &served.view);
        let mut failures = revision.failures.clone();
        for failure in views().filter_map(|view| view.state.as_ref()?.failure.as_ref()) {
            if failure.attempt == goal.attempt && !failures.contains(failure) {
                failures.retain(|earlier| earlier.node != failure.node);
                failures.push(failure.clone());
            }
        }
        let is_mended =
            |failure: &Failure| views().any(|view| **view.name == *failure.node && view.proves(goal.hash()));
        failures.retain(|failure| failure.attempt == goal.attempt && !is_mended(failure));

        let mut annotations = Map::new();
        // A DaemonSet that is used again still has the failures of the revision that it had before.
        let is_noted = revision.stored.object.annotation(Failure::ANNOTATION).is_some();
        if failures != revision.failures || (failures.is_empty() && is_noted) {
            let text = (!failures.is_empty()).then(|| to_json(&failures).to_string());
            annotations.insert(Failure::ANNOTATION.into(), json!(text));
        }
        let pool = self.revisions.iter().filter(|other| other.serves_pool_of(&goal.driver.identity));
        let latest = pool.filter_map(|other| other.stored.proven()).max();
        let is_latest = latest.is_some() && revision.stored.proven() == latest;
        if !is_latest && !Failure::stop(&failures) && views().any(|view| view.proves(goal.hash())) {
            let proof = Proof { revision: goal.hash().to_owned(), sequence: latest.unwrap_or(0) + 1 };
            annotations.insert(Proof::ANNOTATION.into(), json!(to_json(proof).to_string()));
        }
        if !annotations.is_empty() {
            let patch = json!({"metadata": {"uid": revision.stored.object.uid, "annotations": Value::Object(annotations)}});
            pass.draft.push(Action::Patch { key: revision.stored.key.clone(), patch });
        }
        failures
    }
}

impl Rollout<'_, '_> {
    /// `left_down` when the node has not gone back to a driver that works.
    pub fn obstacle_for(&self, failure: &Failure, left_down: bool) -> Obstacle {
        let in_use = matches!(failure.weight, Weight::InUse | Weight::InUseOnCanary);
        let outcome = match (left_down, self.stopped) {
            (true, _) => "The node stays cordoned",
            (false, true) => "The rollout has stopped",
            (false, false) => "The node is passed over",
        };
        Obstacle {
            node: Some(failure.node.as_str().into()),
            severity: if left_down || self.stopped { Severity::Stops } else { Severity::NeedsPerson },
            reason: if in_use { "DriverInUse" } else { "DriverFailed" },
            message: format!(
                "{}. {outcome}; change the driver, or run `gpu-operator upgrade retry`",
                failure.message
            ),
            since: Some(failure.since),
        }
    }
}

//! What a node stores while it is in repair, and the writes that change it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Taint;
use serde::{Deserialize, Serialize};

use crate::api::mapping::Remedy;
use crate::api::status::RepairStep;
use crate::fleet::Node;
use crate::rollout::view::View;
use crate::stack::repair::{Repair, keeps_pods_away};
use crate::stack::{NodePatch, UPGRADE_TAINT};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RepairState {
    #[serde(rename = "v")]
    pub format: u32,
    pub step: RepairStep,
    /// When the step began.
    pub since: Timestamp,
    pub started: Timestamp,
    /// A copy, so that no edit of the mapping strands the node.
    pub remedy: Remedy,
    pub taints: Vec<Taint>,
    /// Each label's value during the repair, and the one before it.
    pub labels: BTreeMap<String, (String, Option<String>)>,
    /// The autoscalers' annotations that are ours to remove.
    pub marks: Vec<String>,
    /// The boot that the reboot is to end.
    pub boot_id: Option<String>,
    /// The UID of the validator pod from before, which proves nothing.
    pub old_validator: Option<String>,
    pub failure: Option<String>,
    /// It failed only by keeping its fault, and returns if that goes.
    pub may_heal: bool,
}

impl RepairState {
    pub fn new(rules: &Repair, remedy: &Remedy, node: &Node, now: Timestamp) -> Self {
        let with_earlier = |(key, value): (&String, &String)| {
            (key.clone(), (value.clone(), node.labels.get(key).map(str::to_owned)))
        };
        Self {
            format: FORMAT,
            step: RepairStep::Draining,
            since: now,
            started: now,
            remedy: remedy.clone(),
            taints: rules.taints(&remedy.node_condition),
            labels: rules.labels.iter().map(with_earlier).collect(),
            marks: Vec::new(),
            boot_id: None,
            old_validator: None,
            failure: None,
            may_heal: false,
        }
    }

    /// `None` also for text that is garbled or from a newer release.
    pub(in super::super) fn of(view: &View) -> Option<Self> {
        Self::parse(view.node.annotations.get(view.names.repair.state_annotation)?)
    }

    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok().filter(|state: &Self| state.format == FORMAT)
    }

    pub fn enter(&self, step: RepairStep, now: Timestamp) -> Self {
        Self { step, since: now, ..self.clone() }
    }

    /// Whether it counts against `maxParallelWorkflows`.
    pub fn is_under_way(&self) -> bool {
        !matches!(self.step, RepairStep::Failed | RepairStep::Quarantined)
    }

    /// False once a person has taken the node back by removing the taint.
    pub fn keeps_pods_off(&self, node: &Node) -> bool {
        node.taints.iter().any(|taint| keeps_pods_away(taint) && self.has_taint(&taint.key))
    }

    fn has_taint(&self, key: &str) -> bool {
        self.taints.iter().any(|taint| taint.key == key)
    }

    /// Stores the state together with the taints, labels and annotations that go with it.
    pub(in super::super) fn hold(mut self, view: &View) -> NodePatch {
        let mut patch = NodePatch::default();
        patch.retaint(view.node, |key| self.has_taint(key), &self.taints);
        for (key, (during, before)) in &self.labels {
            let value = if self.step == RepairStep::Failed { before.as_ref() } else { Some(during) };
            patch.label(view.node, key.clone(), value.map(String::as_str));
        }
        // An autoscaler is meant to replace a node in quarantine.
        if !self.remedy.quarantine_only {
            view.mark_for_autoscalers(&mut self.marks, &mut patch);
        }
        let text = serde_json::to_string(&self).expect("a state serialises");
        patch.annotation(view.node, view.names.repair.state_annotation, Some(&text));
        patch
    }

    /// Moves the node to the taints that the policy names now, as operands tolerate no others.
    pub(in super::super) fn retaint(&self, view: &View, taints: Vec<Taint>) -> NodePatch {
        let next = Self { taints, ..self.clone() };
        let mut patch = next.clone().hold(view);
        patch.retaint(view.node, |key| self.has_taint(key) || next.has_taint(key), &next.taints);
        patch
    }

    /// Undoes all that [`Self::hold`] and the evictions' taint did.
    pub(in super::super) fn release(&self, view: &View) -> NodePatch {
        let mut patch = NodePatch::default();
        patch.retaint(view.node, |key| key == UPGRADE_TAINT || self.has_taint(key), &[]);
        for (key, (during, before)) in &self.labels {
            if view.node.labels.get(key) == Some(during) {
                patch.label(view.node, key.clone(), before.as_deref());
            }
        }
        for key in self.marks.iter().map(String::as_str).chain([view.names.repair.state_annotation]) {
            patch.annotation(view.node, key.to_owned(), None);
        }
        patch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_of_version_1_opens_whole() {
        let stored = concat!(
            r#"{"v":1,"step":"Failed","since":"2027-01-05T10:00:09Z","started":"2027-01-05T10:00:00Z","#,
            r#""remedy":{"nodeCondition":"c","validationTestsProfile":{"recipe":"2"}},"#,
            r#""taints":[{"effect":"NoSchedule","key":"k"}],"labels":{"l":["during","before"]},"marks":["m"],"#,
            r#""bootId":"b","oldValidator":"v","failure":"f","mayHeal":true}"#,
        );
        assert_eq!(serde_json::to_string(&RepairState::parse(stored).unwrap()).unwrap(), stored);
        assert_eq!(RepairState::parse(&stored.replace(r#""v":1"#, r#""v":2"#)), None);
    }
}

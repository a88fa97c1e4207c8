//! Keeps new work off an idle node for the moment in which its driver is replaced or removed
//! outside any upgrade. The taint is all the state that this needs.

use super::view::View;
use super::{Engine, Pass};
use crate::stack::{NodePatch, Upgrade};

impl Engine<'_> {
    /// Whether the node has no GPU user and can get none before the next write to it.
    pub fn is_fenced(&self, view: &View, rules: &Upgrade, pass: &mut Pass) -> bool {
        let (is_idle, survey) = (self.is_idle(view, rules, pass), self.survey(view, rules));
        let key = self.names.fence_taint();
        if !view.has_taint(&key) {
            if is_idle {
                pass.draft.patch_node(view.name, view.tainted(&key), None);
            }
            return false;
        }
        let is_fenced =
            is_idle && survey.is_some_and(|survey| self.confirm_settled(view, survey, rules, pass));
        if !is_fenced && self.first_user(view, rules).is_none() {
            pass.fences.insert(view.name.clone());
        }
        is_fenced
    }

    /// Lifts the taints that nobody asked to keep in this pass.
    pub fn lift_fences(&self, pass: &mut Pass) {
        let key = self.names.fence_taint();
        for (name, node) in self.fleet.nodes.iter() {
            if node.taints.iter().any(|taint| taint.key == key) && !pass.fences.contains(name) {
                let taints = pass.draft.nodes.get(name).and_then(|(planned, _)| planned.taints.clone());
                let mut patch = NodePatch { taints, ..NodePatch::default() };
                patch.retaint(node, |taint| taint == key, &[]);
                pass.draft.patch_node(name, patch, None);
            }
        }
    }
}

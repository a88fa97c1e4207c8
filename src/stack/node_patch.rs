//! The changes that one write makes to a Node.

use std::borrow::Cow;

use k8s_openapi::api::core::v1::Taint;
use serde_json::{Value, json};

use crate::fleet::{Labels, Node};

type Changes = Vec<(Cow<'static, str>, Option<Cow<'static, str>>)>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodePatch {
    pub labels: Changes,
    pub annotations: Changes,
    pub unschedulable: Option<bool>,
    /// The whole list, as the API server replaces it whole.
    pub taints: Option<Vec<Taint>>,
}

impl NodePatch {
    /// Sets a label, or removes it with `None`. What is already so is left out.
    pub fn label(&mut self, node: &Node, key: impl Into<Cow<'static, str>>, value: Option<&str>) {
        change(&mut self.labels, &node.labels, key.into(), value);
    }

    pub fn annotation(&mut self, node: &Node, key: impl Into<Cow<'static, str>>, value: Option<&str>) {
        change(&mut self.annotations, &node.annotations, key.into(), value);
    }

    /// Takes away the taints that are `gone`, also from those planned so far, and adds `new`.
    pub fn retaint(&mut self, node: &Node, gone: impl Fn(&str) -> bool, new: &[Taint]) {
        let kept = self.taints.as_ref().unwrap_or(&node.taints).iter().filter(|taint| !gone(&taint.key));
        let taints: Vec<_> = kept.chain(new).cloned().collect();
        self.taints = (taints != node.taints).then_some(taints);
    }

    /// A label's value once this patch is written.
    pub fn label_after<'a>(&'a self, node: &'a Node, key: &str) -> Option<&'a str> {
        match self.labels.iter().find(|(changed, _)| changed == key) {
            Some((_, value)) => value.as_deref(),
            None => node.labels.get(key),
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn merge(&mut self, other: Self) {
        self.labels.extend(other.labels);
        self.annotations.extend(other.annotations);
        self.unschedulable = other.unschedulable.or(self.unschedulable);
        self.taints = other.taints.or(self.taints.take());
    }

    /// A merge patch that the API server refuses if the node has changed since `resource_version`.
    pub fn to_json(&self, resource_version: u64) -> Value {
        let mut patch = json!({"metadata": {"resourceVersion": resource_version.to_string()}});
        for (section, changes) in [("labels", &self.labels), ("annotations", &self.annotations)] {
            for (key, value) in changes {
                patch["metadata"][section][key.as_ref()] = json!(value);
            }
        }
        if let Some(unschedulable) = self.unschedulable {
            patch["spec"]["unschedulable"] = json!(unschedulable.then_some(true));
        }
        if let Some(taints) = &self.taints {
            patch["spec"]["taints"] = json!(taints);
        }
        patch
    }
}

fn change(changes: &mut Changes, current: &Labels, key: Cow<'static, str>, value: Option<&str>) {
    changes.retain(|(changed, _)| *changed != key);
    if current.get(&key) != value {
        // A new fleet needs a dozen of these on each of thousands of nodes.
        let value = value.map(|value| if value == "true" { "true".into() } else { value.to_owned().into() });
        changes.push((key, value));
    }
}

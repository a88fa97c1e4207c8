//! The labels and annotations that the operator, the agent and the operands leave on a node.

use std::collections::BTreeMap;

use kube::api::ObjectMeta;

use crate::agent::discovery;
use crate::cli::install::Install;
use crate::fleet::{Fleet, Name, Node, Source};
use crate::nvidia;
use crate::stack::NodePatch;
use crate::stack::repair::SKIP_REPAIR;

const OURS: &str = "gpu-operator.dev/";

/// Removes them all, the driver's pin included. A user's opt-outs stay.
pub fn erase(installs: &[Install], metadata: &ObjectMeta, name: &Name, node: &Node) -> NodePatch {
    let mut alone = Fleet::default();
    alone.nodes.observe(name.clone(), 0, node.clone(), Source::Watch);
    let mut keys = nvidia::marks_on(metadata);
    keys.extend(discovery::own_labels(metadata));
    for install in installs {
        // What the operator would take back if no policy were left.
        let NodePatch { labels, .. } =
            (install.vendor.stacks)(install.site(&alone)).patches.remove(name).unwrap_or_default();
        keys.extend(labels.into_iter().filter(|(_, value)| value.is_none()).map(|(key, _)| key.into_owned()));
        let names = &install.vendor.driver;
        if node.labels.has(names.pin_label) {
            keys.extend([names.progress_label, names.requested_annotation].map(Into::into));
        }
    }
    let is_opt_out = |key: &str| {
        key == SKIP_REPAIR || installs.iter().any(|install| key == install.vendor.driver.skip_label)
    };
    let removals = |pairs: &Option<BTreeMap<String, String>>| {
        let present = pairs.iter().flat_map(BTreeMap::keys);
        let marks = present.filter(|key| (key.starts_with(OURS) && !is_opt_out(key)) || keys.contains(key));
        marks.map(|key| (key.clone().into(), None)).collect()
    };
    NodePatch {
        labels: removals(&metadata.labels),
        annotations: removals(&metadata.annotations),
        ..NodePatch::default()
    }
}

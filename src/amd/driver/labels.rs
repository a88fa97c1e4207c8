//! The node labels that the vendor's operator and KMM keep for a managed driver, and the two by
//! which a person starts a node.

use super::upgrade::{NAMES, progress_value};

use crate::api::amd::DriverType;
use crate::fleet::{Fleet, Key, Name, Node, digest};
use crate::stack::{DriverIdentity, NodePatch, Progress};

/// Node annotation: the [`stem`] of the labels that we wrote. KMM may keep others like them.
const WRITTEN_FOR: &str = "gpu-operator.dev/amd.driver-labels";
/// Node annotation: what we last set the [`version`] label to.
const WRITTEN_VERSION: &str = "gpu-operator.dev/amd.driver-version";
const RETRY: (&str, &str) = ("operator.amd.com/gpu-driver-upgrade-state", "upgrade-required");

/// What a DeviceConfig that manages a node's driver has there.
pub struct Managed<'a> {
    pub stem: &'a str,
    pub driver_type: DriverType,
    pub pinned: Option<&'a DriverIdentity>,
    pub wanted_version: Option<&'a str>,
}

/// How a DeviceConfig is named in label keys.
pub fn stem(config: &Key) -> String {
    const LONGEST: usize = 63 - "version-module.".len();
    let stem = format!("{}.{}", config.namespace, config.name);
    if stem.len() <= LONGEST { stem } else { format!("{stem:.30}x{}", digest(&stem)) }
}

/// Operands select this, so that they let go of the GPUs while the driver changes.
pub fn ready(stem: &str) -> String {
    format!("kmm.node.kubernetes.io/{stem}.ready")
}

fn version(stem: &str) -> String {
    format!("kmm.node.kubernetes.io/version-module.{stem}")
}

fn driver_type(stem: &str) -> String {
    format!("gpu.operator.amd.com/{stem}.driver")
}

fn vfio_ready(stem: &str) -> String {
    format!("gpu.operator.amd.com/{stem}.vfio.ready")
}

/// The DeviceConfig that last managed the node's driver.
pub fn stem_on(node: &Node) -> Option<&str> {
    node.annotations.get(WRITTEN_FOR)
}

/// Removes the labels of any DeviceConfig but this one.
pub fn clear_others(node: &Node, kept: Option<&str>, patch: &mut NodePatch) {
    if let Some(stem) = stem_on(node).filter(|stem| Some(*stem) != kept) {
        for key in [ready, version, driver_type, vfio_ready] {
            patch.label(node, key(stem), None);
        }
    }
    if kept.is_none() {
        patch.annotation(node, WRITTEN_VERSION, None);
    }
    patch.annotation(node, WRITTEN_FOR, kept);
}

pub fn write(fleet: &Fleet, name: &Name, node: &Node, managed: &Managed, patch: &mut NodePatch) {
    let Managed { stem, pinned, wanted_version, .. } = *managed;
    let running = pinned.map(|pinned| pinned.version.as_str());
    let asked = node.labels.get(&version(stem));
    let is_at_rest = running.is_some() && !node.annotations.has(NAMES.state_annotation);
    let was_loaded = node.labels.has(&ready(stem))
        && asked.is_some()
        && (running.is_none() || (is_at_rest && asked == running));
    let is_ready = driver_is_ready(fleet, name, node, was_loaded);
    let passes_through = managed.driver_type != DriverType::Container;
    patch.label(node, ready(stem), is_ready.then_some(""));
    patch.label(node, vfio_ready(stem), (is_ready && passes_through).then_some(""));
    patch.label(node, driver_type(stem), Some(managed.driver_type.as_str()));

    // The label follows the pin, a pass later. One that we did not write was set by a person.
    let is_relabelled = asked.is_some() && asked != running && asked != node.annotations.get(WRITTEN_VERSION);
    let is_retried = node.labels.get(RETRY.0) == Some(RETRY.1);
    if is_retried {
        patch.label(node, RETRY.0, None);
    }
    let has_failed = node.labels.get(NAMES.progress_label) == Some(progress_value(Progress::Failed))
        || node.annotations.has(&NAMES.setback_annotation());
    if (is_retried && has_failed) || (is_at_rest && is_relabelled && asked == wanted_version) {
        patch.annotation(node, NAMES.requested_annotation, Some("true"));
    }
    patch.label(node, version(stem), running.or(asked));
    patch.annotation(node, WRITTEN_VERSION, running.or(asked));
}

/// The version that KMM has loaded on a node that we have not pinned yet.
pub fn inherited_version<'n>(node: &'n Node, stem: &str) -> Option<&'n str> {
    loaded_version(node, stem).filter(|_| !node.labels.has(NAMES.pin_label))
}

/// The version that the node works on, whoever loaded it.
pub fn loaded_version<'n>(node: &'n Node, stem: &str) -> Option<&'n str> {
    node.labels.has(&ready(stem)).then(|| node.labels.get(&version(stem)))?
}

/// A driver that `was_loaded` outlasts its pod, so operands stay while the next one starts cleanly.
fn driver_is_ready(fleet: &Fleet, name: &Name, node: &Node, was_loaded: bool) -> bool {
    let Some(pin) = node.labels.get(NAMES.pin_label) else {
        // It works on the driver that it came with, until that can be replaced.
        return was_loaded || NAMES.signs.offered_by(node).next().is_some();
    };
    let pods = || {
        fleet.pods_on(name).map(|(_, pod)| pod).filter(|pod| pod.origin.daemon_set.as_deref() == Some(pin))
    };
    node.labels.get(NAMES.progress_label) != Some(progress_value(Progress::Rebooting))
        && (pods().any(|pod| pod.ready)
            || (was_loaded && pods().all(|pod| pod.restarts + pod.init_restarts == 0)))
}

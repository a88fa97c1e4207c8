//! Node labels, and among them the gates that let each operand onto a node.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use kube::core::ObjectMeta;

use super::context::is_on;
use super::driver::Role;
use super::operands::COMPONENTS;
use super::platform::Platform;
use crate::api::nvidia::{ClusterPolicySpec, SandboxMode, Workload};
use crate::fleet::Node;
use crate::stack::NodePatch;

pub const PIN: &str = "gpu-operator.dev/nvidia-driver";
pub const UPGRADE_STATE: &str = "gpu-operator.dev/nvidia-upgrade";
pub const PROGRESS: &str = "nvidia.com/gpu-driver-upgrade-state";
pub const PLATFORM: &str = "gpu-operator.dev/nvidia-platform";
pub const PRESENT: &str = "nvidia.com/gpu.present";
pub const PRODUCT: &str = "nvidia.com/gpu.product";
/// Names the NVIDIADriver that serves the node.
pub const OWNER: &str = "nvidia.com/gpu-operator.driver.owner";
pub const OS_ID: &str = "feature.node.kubernetes.io/system-os_release.ID";
pub const OS_VERSION: &str = "feature.node.kubernetes.io/system-os_release.VERSION_ID";
pub const KERNEL: &str = "feature.node.kubernetes.io/kernel-version.full";
pub const COREOS: &str = "feature.node.kubernetes.io/system-os_release.OSTREE_VERSION";
const OPERANDS: &str = "nvidia.com/gpu.deploy.operands";
pub const MIG_LAYOUT: &str = "nvidia.com/mig.config";
/// An annotation that keeps NVIDIA's driver manager from cordoning, evicting and uncordoning.
const UPGRADES_ARE_OURS: &str = "nvidia.com/gpu-driver-upgrade-enabled";

/// Those of drivers, and those that several files need. Any other is in its operand's file.
pub mod gate {
    pub const DRIVER: &str = "nvidia.com/gpu.deploy.driver";
    pub const TOOLKIT: &str = "nvidia.com/gpu.deploy.container-toolkit";
    pub const VALIDATOR: &str = "nvidia.com/gpu.deploy.operator-validator";
    pub const DEVICE_PLUGIN: &str = "nvidia.com/gpu.deploy.device-plugin";
    pub const MIG_MANAGER: &str = "nvidia.com/gpu.deploy.mig-manager";
    pub const VFIO_MANAGER: &str = "nvidia.com/gpu.deploy.vfio-manager";
    pub const KATA_PLUGIN: &str = "nvidia.com/gpu.deploy.kata-sandbox-device-plugin";
    pub const KUBEVIRT_PLUGIN: &str = "nvidia.com/gpu.deploy.sandbox-device-plugin";
    pub const VGPU_MANAGER: &str = "nvidia.com/gpu.deploy.vgpu-manager";
    /// For other people's pods that must leave while a driver or MIG layout changes.
    pub const CLIENT: &str = "nvidia.com/gpu.deploy.client";
}

pub const CONTAINERS: &[Workload] = &[Workload::Container];
pub const PASSTHROUGH: &[Workload] = &[Workload::VmPassthrough];
pub const VGPU: &[Workload] = &[Workload::VmVgpu];
pub const MACHINES: &[Workload] = &[Workload::VmPassthrough, Workload::VmVgpu];

/// Each gate, and the workloads whose nodes get it.
static GATES: LazyLock<BTreeMap<&str, &[Workload]>> = LazyLock::new(|| {
    let others = [
        (gate::DRIVER, CONTAINERS),
        (gate::VFIO_MANAGER, PASSTHROUGH),
        (gate::VGPU_MANAGER, VGPU),
        (gate::CLIENT, &[Workload::Container, Workload::VmPassthrough, Workload::VmVgpu]),
    ];
    COMPONENTS.iter().map(|operand| (operand.gate, operand.workloads)).chain(others).collect()
});

pub fn workload(node: &Node, spec: &ClusterPolicySpec) -> Workload {
    if spec.sandbox_workloads.enabled != Some(true) {
        return Workload::Container;
    }
    match node.labels.get("nvidia.com/gpu.workload.config") {
        Some("container") => Workload::Container,
        Some("vm-passthrough") => Workload::VmPassthrough,
        Some("vm-vgpu") => Workload::VmVgpu,
        _ => spec.sandbox_workloads.default_workload.unwrap_or_default(),
    }
}

/// Whether nobody has opted the node out of this operand. A pause is no opt-out.
pub fn is_open(node: &Node, gate: &str) -> bool {
    !is_opted_out(node)
        && node.labels.get(gate).is_none_or(|value| is_ours(value) || value.starts_with("paused-for-"))
}

fn is_opted_out(node: &Node) -> bool {
    node.labels.get(OPERANDS) == Some("false")
}

/// Any other value is a user's or an operand's. NVIDIA's driver manager leaves empty ones behind.
fn is_ours(gate_value: &str) -> bool {
    matches!(gate_value, "true" | "")
}

/// What every node with a policy gets.
pub fn mark(node: &Node, patch: &mut NodePatch) {
    patch.label(node, PRESENT, Some("true"));
    patch.annotation(node, UPGRADES_ARE_OURS, Some("true"));
}

/// What a ClusterPolicy adds.
pub fn serve(
    node: &Node,
    spec: &ClusterPolicySpec,
    platform: &Platform,
    workload: Workload,
    patch: &mut NodePatch,
) {
    patch.label(node, PLATFORM, Some(platform.name));
    let opted_out = is_opted_out(node);
    let kata = spec.sandbox_workloads.mode == Some(SandboxMode::Kata) && workload == Workload::VmPassthrough;
    for (&gate, workloads) in GATES.iter() {
        let other_mode = gate == if kata { gate::KUBEVIRT_PLUGIN } else { gate::KATA_PLUGIN };
        if opted_out || other_mode || !workloads.contains(&workload) {
            close(node, gate, patch);
        } else if platform.covers(node, gate) {
            continue;
        } else if gate != gate::MIG_MANAGER {
            open(node, gate, patch);
        } else if is_mig_capable(node) {
            // The gate outlives the labels that show this, since they go while MIG is being changed.
            open(node, gate, patch);
            let default = spec.mig_manager.config.default.as_deref().filter(|layout| !layout.is_empty());
            if is_on(&spec.mig_manager.operand) && is_open(node, gate) && !node.labels.has(MIG_LAYOUT) {
                patch.label(node, MIG_LAYOUT, default);
            }
        }
    }
}

/// For a node that is not served, but may once have been.
pub fn release(node: &Node, has_gpu: bool, patch: &mut NodePatch) {
    if node.labels.has(PRESENT) {
        if !has_gpu {
            patch.label(node, PRESENT, Some("false"));
        }
        patch.label(node, PLATFORM, None);
        patch.label(node, OWNER, None);
        GATES.keys().for_each(|gate| close(node, gate, patch));
    }
}

/// The keys, of NVIDIA's, that serving a node has left on it. Opt-outs and a chosen MIG layout are the user's.
pub fn marks_on(node: &ObjectMeta) -> Vec<String> {
    let was_served = node.annotations.as_ref().is_some_and(|notes| notes.contains_key(UPGRADES_ARE_OURS));
    let is_mark = |key: &str, value: &str| match key {
        PRESENT | OWNER | UPGRADES_ARE_OURS | PROGRESS | "nvidia.com/mig.config.state" => true,
        MIG_LAYOUT => value == "all-disabled",
        _ => {
            key.starts_with("nvidia.com/gpu.deploy.") && (is_ours(value) || value.starts_with("paused-for-"))
        }
    };
    let pairs = [&node.labels, &node.annotations].into_iter().flatten().flatten();
    pairs.filter(|(key, value)| was_served && is_mark(key, value)).map(|(key, _)| key.clone()).collect()
}

pub fn open(node: &Node, gate: &'static str, patch: &mut NodePatch) {
    if node.labels.get(gate).is_none_or(str::is_empty) {
        patch.label(node, gate, Some("true"));
    }
}

fn close(node: &Node, gate: &'static str, patch: &mut NodePatch) {
    // Without its gate a driver's pod is deleted at once, whatever uses the GPUs.
    let holds_driver = || Role::pinned_on(node).is_some_and(|role| role.gate() == gate);
    if node.labels.get(gate).is_some_and(is_ours) && !holds_driver() {
        patch.label(node, gate, None);
    }
}

fn is_mig_capable(node: &Node) -> bool {
    let product = node.labels.get(PRODUCT).unwrap_or_default().as_bytes();
    let is_model =
        |model: &str| product.windows(model.len()).any(|part| part.eq_ignore_ascii_case(model.as_bytes()));
    let is_guest =
        node.labels.get("nvidia.com/vgpu.host-driver-version").is_some_and(|version| !version.is_empty());
    !is_guest
        && match node.labels.get("nvidia.com/mig.capable") {
            Some(capable) => capable == "true",
            None => ["a100", "h100", "a30"].into_iter().any(is_model),
        }
}

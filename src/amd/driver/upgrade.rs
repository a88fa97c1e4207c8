//! AMD's upgrade policy and states, in the rollout engine's terms.

use crate::amd::config::GPU_LABEL;
use crate::api::amd::{Driver, UpgradePolicy};
use crate::fleet::{GpuSigns, Policy};
use crate::stack::{DriverNames, Problem, Progress, Removal, Upgrade, VendorUpgrade};

pub const TAINT: &str = "amd-gpu-driver-upgrade";

pub const NAMES: DriverNames = DriverNames {
    vendor: "amd",
    signs: GpuSigns {
        // Partitions are named after their compute mode, as in amd.com/cpx_nps4.
        resource_prefixes: &[
            "amd.com/gpu",
            "amd.com/spx_",
            "amd.com/dpx_",
            "amd.com/tpx_",
            "amd.com/qpx_",
            "amd.com/cpx_",
        ],
        dra_driver: "gpu.amd.com",
        device_prefixes: &["/dev/kfd", "/dev/dri"],
        visible_devices_env: Some("AMD_VISIBLE_DEVICES"),
        client_gate: None,
    },
    pin_label: "gpu-operator.dev/amd-driver",
    state_annotation: "gpu-operator.dev/amd-upgrade",
    progress_label: "gpu-operator.dev/amd-upgrade-state",
    progress_value,
    skip_label: "gpu-operator.dev/amd-upgrade.skip",
    drain_skip_label: None,
    requested_annotation: "gpu-operator.dev/amd-upgrade-requested",
    safe_load_annotation: None,
    taint: Some(TAINT),
    starts_on_pod_deletion: false,
    replaces_host_driver: true,
    model_label: "amd.com/gpu.device-id",
    driver_pod_label: super::COMPONENT,
    is_validator: |name| name.ends_with("-device-plugin") || name.ends_with("-dra-driver"),
    dra_label: Some(crate::amd::operands::dra_driver::COMPONENT.node_label),
    has_gpu: |node| node.labels.is_true(GPU_LABEL) || node.labels.is_true(super::pool::VIRTUAL),
    event_reason: "GPUDriverUpgrade",
    repair: crate::amd::repair::NAMES,
};

pub fn rules(driver: &Driver, policy: &Policy) -> Result<Upgrade, Problem> {
    let automatic = driver.upgrade_policy.as_ref().is_some_and(|given| given.enable != Some(false));
    let given = driver.upgrade_policy.clone().unwrap_or_default();
    let vendor = VendorUpgrade {
        automatic,
        max_parallel: given.max_parallel_upgrades.map(|count| count as usize),
        max_unavailable: given.max_unavailable_nodes.clone(),
        max_unavailable_name: Some("maxUnavailableNodes"),
        removal: removal(&given),
        reboot: automatic && given.reboot_required != Some(false),
        ..VendorUpgrade::default()
    };
    Upgrade::new("driver.upgradePolicy", vendor, &given.safeguards, policy)
}

fn removal(given: &UpgradePolicy) -> Removal {
    let drain = given.node_drain_policy.as_ref();
    match drain.map(|drain| &drain.deletion).or(given.pod_deletion_policy.as_ref()) {
        Some(deletion) => Removal::of_amd(deletion, drain.map_or(&[], |drain| &drain.ignore_namespaces)),
        None => Removal { timeout: None, ..Removal::of_amd(&Default::default(), &[]) },
    }
}

pub fn progress_value(progress: Progress) -> &'static str {
    match progress {
        Progress::Done => "Upgrade-Complete",
        Progress::Required => "Upgrade-Not-Started",
        Progress::WaitingForJobs | Progress::Evicting | Progress::Draining => "Upgrade-Started",
        Progress::Rebooting => "Reboot-In-Progress",
        Progress::Installing | Progress::Validating => "Upgrade-In-Progress",
        Progress::Failed => "Upgrade-Failed",
    }
}

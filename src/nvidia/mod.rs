//! Turns NVIDIA's resources into stacks.

mod affinity;
mod checks;
mod cluster_policy;
mod container;
mod context;
mod driver;
mod host;
mod image;
mod inert;
mod labels;
mod metrics;
mod namespace;
mod nvidia_driver;
mod operands;
mod pauses;
mod platform;
mod presence;
mod releases;
mod repair;
mod script;
mod tables;
mod upgrade;

pub use inert::{
    CLUSTER_POLICY as INERT_IN_CLUSTER_POLICY, NVIDIA_DRIVER as INERT_IN_NVIDIA_DRIVER, ONLY_FOR_OPENSHIFT,
};
pub use labels::marks_on;
pub use metrics::driver_toolkit_gauges;
use nvidia_driver::Candidates;
use serde_json::{Value, json};

use crate::api::nvidia::{ClusterPolicySpec, State};
use crate::fleet::{GpuSigns, Kind};
use crate::stack::{DriverNames, Health, Problem, Progress, Site, Stack, Stacks, Vendor};

const NAME: &str = "nvidia";
/// The reason given to a ClusterPolicy that an older one keeps out of force.
const IGNORED: &str = "Ignored";

/// What status lists as not in effect for an NVIDIADriver that is not in use.
const DISABLED: &str = "spec (the ClusterPolicy does not set spec.driver.useNvidiaDriverCRD)";

pub static VENDOR: Vendor = Vendor {
    name: NAME,
    cluster_kinds: &[
        Kind::ClusterPolicy,
        Kind::NvidiaDriver,
        Kind::RuntimeClass,
        Kind::ClusterVersion,
        Kind::Proxy,
        Kind::ImageStream,
    ],
    rival_lease: "53822513.nvidia.com",
    rival_finalizer: None,
    stacks,
    status,
    ready_reason: "Reconciled",
    no_nodes_reason: "NoGPUNodes",
    driver: DriverNames {
        vendor: NAME,
        signs: GpuSigns {
            // KubeVirt's resources are named after the chip or the vGPU type.
            resource_prefixes: &[
                "nvidia.com/gpu",
                "nvidia.com/mig-",
                "nvidia.com/pgpu",
                "nvidia.com/AD",
                "nvidia.com/G",
                "nvidia.com/NVIDIA_",
                "nvidia.com/TU",
            ],
            dra_driver: "gpu.nvidia.com",
            device_prefixes: &["/dev/nvidia"],
            visible_devices_env: Some("NVIDIA_VISIBLE_DEVICES"),
            client_gate: Some(labels::gate::CLIENT),
        },
        pin_label: labels::PIN,
        state_annotation: labels::UPGRADE_STATE,
        progress_label: labels::PROGRESS,
        progress_value,
        skip_label: "nvidia.com/gpu-driver-upgrade.skip",
        drain_skip_label: Some("nvidia.com/gpu-driver-upgrade-drain.skip"),
        requested_annotation: "nvidia.com/gpu-driver-upgrade-requested",
        safe_load_annotation: Some("nvidia.com/gpu-driver-upgrade.driver-wait-for-safe-load"),
        taint: None,
        starts_on_pod_deletion: true,
        replaces_host_driver: false,
        model_label: labels::PRODUCT,
        driver_pod_label: driver::COMPONENT,
        is_validator: |name| name.starts_with(operands::VALIDATOR),
        dra_label: None,
        has_gpu: presence::has_gpu,
        event_reason: "GPUDriverUpgrade",
        repair: repair::NAMES,
    },
};

fn stacks(site: Site<'_>) -> Stacks<'_> {
    let stacks_of = |kind| {
        let policies = site.fleet.policies_of(kind).into_iter();
        policies.map(|(key, policy)| Stack::new(site, key, policy, site.namespace))
    };
    let mut policies: Vec<_> = stacks_of(Kind::ClusterPolicy).collect();
    let mut drivers: Vec<_> = stacks_of(Kind::NvidiaDriver).collect();
    let driver_specs: Vec<_> = drivers.iter_mut().map(nvidia_driver::read).collect();
    let mut all = Stacks::default();
    if let Some((active, others)) = policies.split_first_mut() {
        for other in others {
            other.report(Problem::new(IGNORED, format!("{} is older, and only one is in force", active.key)));
        }
        if let Some(spec) = active.attempt(cluster_policy::read(active)) {
            active.not_in_effect = inert::of_cluster_policy(&spec, &active.policy.spec.0, site.fleet);
            active.repair = repair::rules(site, active, &spec);
            drivers.iter_mut().for_each(|stack| stack.tolerated.clone_from(&active.tolerated));
            let in_force = if cluster_policy::uses_nvidia_drivers(&spec) { drivers.len() } else { 0 };
            let (in_force, disabled) = drivers.split_at_mut(in_force);
            disabled.iter_mut().for_each(|stack| stack.not_in_effect.push(DISABLED.into()));
            cluster_policy::fill(
                active,
                &spec,
                &mut Candidates::new(in_force, &driver_specs, &spec),
                &mut all,
            );
        } else {
            cluster_policy::freeze(active);
            let frozen = Problem::new("PrerequisiteNotMet", format!("{} is invalid", active.key));
            drivers.iter_mut().for_each(|stack| stack.report(frozen.clone()));
        }
    } else {
        let cluster = ClusterPolicySpec::default();
        Candidates::new(&mut drivers, &driver_specs, &cluster).serve_alone(&cluster, &mut all.patches);
    }
    all.stacks.extend(policies.into_iter().chain(drivers));
    all.stacks.first_mut().map(driver::add_trusted_ca);
    all
}

fn status(stack: &Stack, health: &Health) -> Value {
    let state = if stack.not_in_effect.iter().any(|field| field == DISABLED) {
        State::Disabled
    } else if stack.problems.iter().any(|problem| problem.reason == IGNORED) {
        State::Ignored
    } else if health.ready {
        State::Ready
    } else {
        State::NotReady
    };
    json!({"state": state, "namespace": stack.namespace})
}

fn progress_value(progress: Progress) -> &'static str {
    match progress {
        Progress::Done => "upgrade-done",
        Progress::Required => "upgrade-required",
        Progress::WaitingForJobs => "wait-for-jobs-required",
        Progress::Evicting => "pod-deletion-required",
        Progress::Draining => "drain-required",
        Progress::Rebooting | Progress::Installing => "pod-restart-required",
        Progress::Validating => "validation-required",
        Progress::Failed => "upgrade-failed",
    }
}

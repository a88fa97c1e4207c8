//! The pod that installs the GPU driver and keeps it loaded.

use k8s_openapi::api::core::v1::Probe;

use super::parts::{DIGEST, mellanox_drivers, mellanox_sources, os_release};
use super::{Target, files, openshift, sidecars};
use crate::api::nvidia::{self as api, KernelModuleType};
use crate::nvidia::container::{Steps, timing};
use crate::nvidia::{releases, script};
use crate::stack::Problem;
use crate::stack::pod::{Container, Pods, Volume, exec};

const FORGET: &str =
    "rm -f /run/nvidia/validations/.driver-ctr-ready /run/nvidia/validations/.driver-daemons-status";

pub fn pods(target: &Target) -> Result<Pods, Problem> {
    let Target { settings, revision, .. } = *target;
    let with_rdma = |container: Container| {
        container
            .flag("GPU_DIRECT_RDMA_ENABLED", settings.rdma())
            .flag("USE_HOST_MOFED", settings.host_mofed())
            .mount(mellanox_drivers())
    };
    let manager = target.manager(|manager| {
        with_rdma(manager)
            .env("ENABLE_GPU_POD_EVICTION", "true")
            .env("DRAIN_USE_FORCE", "false")
            .env("DRAIN_POD_SELECTOR_LABEL", "")
            .env("DRAIN_TIMEOUT_SECONDS", "0s")
            .env("DRAIN_DELETE_EMPTYDIR_DATA", "false")
    })?;
    let main = with_rdma(target.installer("nvidia-driver-ctr"))
        .node_name()
        .env_from_field("NODE_IP", "status.hostIP")
        .env("KERNEL_MODULE_TYPE", settings.module_type().as_str())
        .flag("OPEN_KERNEL_MODULES_ENABLED", settings.module_type() == KernelModuleType::Open)
        .flag("GDS_ENABLED", settings.gds.is_some())
        .flag("GDRCOPY_ENABLED", settings.gdrcopy.is_some())
        .mount(os_release().read_only())
        .mount(Volume::created_directory("run-nvidia-fabricmanager", "/run/nvidia-fabricmanager"))
        .mount(Volume::created_directory("run-nvidia-topologyd", "/run/nvidia-topologyd"))
        .mount(Volume::directory("host-sys-devices-system", "/sys/devices/system"))
        .mount(mellanox_sources(settings.host_mofed()))
        .before_stop(&["sh", "-c", FORGET]);
    let main = files::for_driver(target, openshift::installer(target, with_probes(target, main))?)?;

    let mut pods = target.pods("nvidia-driver");
    if let Some(wait) =
        releases::await_mofed(settings.cluster, &target.manager_image()?).filter(|_| settings.rdma())
    {
        pods = pods
            .init(with_rdma(wait))
            .pull_secrets(&settings.cluster.validator.operand.image.image_pull_secrets);
    }
    pods.labels.insert("nvidia.com/precompiled".into(), settings.precompiled.to_string());
    pods.labels.insert("nvidia.com/node.os-version".into(), target.pool.os_tag());
    pods.spec.host_pid = Some(true);
    let main = main.user_env(&settings.operand.env).secured(settings.security_context).env(DIGEST, revision);
    sidecars::add(target, pods.init(manager.env(DIGEST, revision)).container(main))
}

/// Only the startup probe is there unasked: a failed liveness probe unloads the driver.
fn with_probes(target: &Target, mut main: Container) -> Container {
    let options = &target.settings.options;
    let delay = if target.settings.precompiled { 5 } else { 60 };
    let startup =
        Probe { exec: exec(script::command(&[script::DRIVER_PROBE])), ..timing(delay, 10, 60, 120) };
    let if_given = |given: &api::Probe, check: &[&str]| {
        let probe = Probe { exec: exec(check.iter().copied()), ..timing(0, 10, 60, 3) };
        (*given != api::Probe::default()).then(|| retimed(probe, given))
    };
    main.spec.startup_probe = Some(retimed(startup, &options.startup_probe));
    main.spec.liveness_probe =
        if_given(&options.liveness_probe, &["test", "-f", "/sys/module/nvidia/refcnt"]);
    main.spec.readiness_probe = if_given(&options.readiness_probe, &["nvidia-smi", "-L"]);
    main
}

fn retimed(probe: Probe, given: &api::Probe) -> Probe {
    Probe {
        initial_delay_seconds: given
            .initial_delay_seconds
            .or(probe.initial_delay_seconds)
            .filter(|delay| *delay > 0),
        period_seconds: given.period_seconds.or(probe.period_seconds),
        timeout_seconds: given.timeout_seconds.or(probe.timeout_seconds),
        success_threshold: given.success_threshold,
        failure_threshold: given.failure_threshold.or(probe.failure_threshold),
        ..probe
    }
}

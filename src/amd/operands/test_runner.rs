//! The test runner, which tests the GPUs that the exporter finds unhealthy.

use std::collections::BTreeSet;

use super::component::{Component, HEALTH_DIRECTORY, PodLabels, after_driver, existing};
use crate::amd::config::Config;
use crate::api::amd::{DeviceConfigSpec, Operand};
use crate::api::common::non_empty;
use crate::fleet::Kind;
use crate::stack::pod::{Container, Volume, literal};
use crate::stack::{Problem, Stack, bounded_name};

pub const COMPONENT: Component = Component {
    name: "test-runner",
    field: "testRunner",
    node_label: "gpu-operator.dev/amd.test-runner",
    pod_labels: PodLabels::ConfigAndComponent,
    settings,
    add,
    offers_gpus: false,
    writes_label: |key| key.starts_with("testrunner.amd.com"),
};

const IMAGE: &str = "docker.io/rocm/test-runner:v1.5.1";
pub const LOGS: &str = "/var/log/amd-test-runner";

fn settings(spec: &DeviceConfigSpec) -> Option<Operand> {
    spec.metrics_exporter.as_ref().filter(|exporter| exporter.operand.enable == Some(true))?;
    Some(spec.test_runner.as_ref()?.operand.clone())
}

fn add(stack: &mut Stack, config: &Config, operand: &Operand) -> Result<(), Problem> {
    let section = config.spec.test_runner.clone().unwrap_or_default();
    let logs = section.logs_location.unwrap_or_default();
    let (on_host, mounted) =
        (log_path(&logs.host_path, "hostPath")?, log_path(&logs.mount_path, "mountPath")?);

    let mut runner =
        container("test-runner-container", non_empty(&operand.image), "AUTO_UNHEALTHY_GPU_WATCH", mounted)
            .mount(Volume::directory("dev-volume", "/dev"))
            .mount(Volume::directory("sys-volume", "/sys"))
            .mount(Volume::directory("health", HEALTH_DIRECTORY));
    if let Some(name) = existing(stack, Kind::ConfigMap, section.config.as_ref(), "testRunner.config")? {
        runner = runner.mount(Volume::config_map("test-runner-config-volume", name, "/etc/test-runner/"));
    }
    let mut secrets = BTreeSet::new();
    for secret in &logs.logs_export_secrets {
        secrets.extend(existing(
            stack,
            Kind::Secret,
            Some(secret),
            "testRunner.logsLocation.logsExportSecrets",
        )?);
    }
    for name in secrets {
        let path = format!("/etc/logs-export-secrets/{name}");
        runner = runner.mount(Volume::secret(&bounded_name(name, "-export"), name, &path));
    }
    let mut taken =
        runner.spec.volume_mounts.iter().flatten().map(|mount| mount.mount_path.trim_end_matches('/'));
    if taken.any(|path| path == mounted.trim_end_matches('/')) {
        let message = format!("something else is mounted at {mounted}");
        return Err(Problem::invalid("testRunner.logsLocation.mountPath", message));
    }
    runner = runner.mount(Volume::created_directory("test-runner-volume", on_host).at(mounted));

    let mut pods = COMPONENT.pods(stack, config, operand, "test-runner", &section.tolerations, runner)?;
    pods.spec.termination_grace_period_seconds = Some(1);
    stack.add_daemon_set(after_driver(pods, config, config.driver_type()).build());
    Ok(())
}

/// Also for the test of a repair, which has another `trigger`.
pub fn container(name: &str, image: Option<&str>, trigger: &str, logs: &str) -> Container {
    Container::new(name, image.unwrap_or(IMAGE))
        .env_from_field("POD_NAME", "metadata.name")
        .env_from_field("POD_NAMESPACE", "metadata.namespace")
        .env_from_field("POD_UID", "metadata.uid")
        .env_from_field("NODE_NAME", "spec.nodeName")
        .env("LOG_MOUNT_DIR", literal(logs))
        .env("TEST_TRIGGER", trigger)
}

fn log_path<'p>(path: &'p Option<String>, field: &str) -> Result<&'p str, Problem> {
    let path = non_empty(path).unwrap_or(LOGS);
    if path.starts_with('/') {
        return Ok(path);
    }
    Err(Problem::invalid(
        &format!("testRunner.logsLocation.{field}"),
        format!("{path:?} is not an absolute path"),
    ))
}

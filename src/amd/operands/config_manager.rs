//! The config manager, which partitions GPUs as a node label asks.

use k8s_openapi::api::core::v1::Toleration;
use serde_json::{Value, json};

use super::component::{Component, PodLabels, after_driver, existing};
use crate::amd::config::Config;
use crate::api::amd::{DriverType, Operand};
use crate::api::common::non_empty;
use crate::fleet::{Key, Kind};
use crate::stack::pod::{Container, Volume};
use crate::stack::{Problem, Stack, bounded_name};

pub const COMPONENT: Component = Component {
    name: "device-config-manager",
    field: "configManager",
    node_label: "gpu-operator.dev/amd.device-config-manager",
    pod_labels: PodLabels::ConfigAndComponent,
    settings: |spec| Some(spec.config_manager.as_ref()?.operand.clone()),
    add,
    offers_gpus: false,
    writes_label: |key| key == STATE_LABEL,
};

/// How the last change of partitions ended.
pub const STATE_LABEL: &str = "dcm.amd.com/gpu-config-profile-state";
const IMAGE: &str = "docker.io/rocm/device-config-manager:v1.5.1";
/// AMD's operator makes this once and leaves it for administrators to edit.
const VENDOR_PROFILES: &str = "default-dcm-config";

fn add(stack: &mut Stack, config: &Config, operand: &Operand) -> Result<(), Problem> {
    let section = config.spec.config_manager.clone().unwrap_or_default();
    let inherited = stack.fleet.objects.get(&Key::new(Kind::ConfigMap, stack.namespace, VENDOR_PROFILES));
    let given = existing(stack, Kind::ConfigMap, section.config.as_ref(), "configManager.config")?
        .or(inherited.map(|_| VENDOR_PROFILES));
    let built_in = bounded_name(&stack.key.name, "-dcm-profiles");
    let profiles = given.unwrap_or(&built_in);

    // Told this, it only unloads amdgpu to change the memory partition, and our loader brings it back.
    // Otherwise it would load the host's own module.
    let loader_reloads =
        config.managed_driver().is_some() && config.driver_type() != DriverType::PfPassthrough;
    let manager =
        Container::new("device-config-manager-container", non_empty(&operand.image).unwrap_or(IMAGE))
            .env_from_field("POD_NAME", "metadata.name")
            .env_from_field("POD_NAMESPACE", "metadata.namespace")
            .env_from_field("DS_NODE_NAME", "spec.nodeName")
            .env("KMM_DRIVER_ENABLED", loader_reloads.to_string())
            .mount(Volume::directory("dev-volume", "/dev"))
            .mount(Volume::directory("sys-volume", "/sys"))
            .mount(Volume::directory("libmodules", "/lib/modules"))
            .mount(Volume::directory("etc-systemd", "/etc/systemd"))
            .mount(Volume::directory("run-systemd", "/run/systemd"))
            .mount(Volume::directory("usr-lib-systemd", "/usr/lib/systemd"))
            .mount(Volume::directory("var-run-dbus", "/var/run/dbus"))
            .mount(Volume::config_map("config-manager-config-volume", profiles, "/etc/config-manager/"));

    // Administrators empty a node with this taint before they partition it.
    let partitioning = Toleration {
        key: Some("amd-dcm".into()),
        operator: Some("Equal".into()),
        value: Some("up".into()),
        effect: Some("NoExecute".into()),
        toleration_seconds: None,
    };
    let tolerations = [vec![partitioning], section.config_manager_tolerations.clone()].concat();
    let mut pods = COMPONENT.pods(stack, config, operand, "config-manager", &tolerations, manager)?;
    pods.spec.termination_grace_period_seconds = Some(1);
    if given.is_none() {
        let file = format!("{:#}", built_in_profiles());
        stack.add(Kind::ConfigMap, &built_in, json!({"data": {"config.json": file}}));
    }
    stack.add_daemon_set(after_driver(pods, config, config.driver_type()).build());
    Ok(())
}

fn built_in_profiles() -> Value {
    let mode = |compute, memory| json!({"computePartition": compute, "memoryPartition": memory});
    let all = |compute, memory| json!({"profiles": [mode(compute, memory)]});
    let mut two_split = mode("CPX", "NPS1");
    two_split["numGPUsAssigned"] = json!(2);
    json!({
        "gpu-config-profiles": {
            "default": all("SPX", "NPS1"),
            "cpx_nps1_all": all("CPX", "NPS1"),
            "cpx_nps4_all": all("CPX", "NPS4"),
            "dpx_nps2_all": all("DPX", "NPS2"),
            "qpx_nps1_all": all("QPX", "NPS1"),
            "heterogeneous_example": {"profiles": [two_split, mode("SPX", "NPS1")]},
        },
        "gpuClientSystemdServices": {"names": ["amd-metrics-exporter", "gpuagent"]},
    })
}

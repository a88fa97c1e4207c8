//! The device plugin, which offers GPUs to the scheduler.

use super::component::{Component, HEALTH_DIRECTORY, PodLabels, after_driver};
use crate::amd::config::Config;
use crate::api::amd::{DeviceConfigSpec, DriverType, Operand};
use crate::api::common::{StringMap, non_empty};
use crate::stack::pod::{Container, Volume};
use crate::stack::{Problem, Stack};

pub const COMPONENT: Component = Component {
    name: "device-plugin",
    field: "devicePlugin",
    node_label: "gpu-operator.dev/amd.device-plugin",
    pod_labels: PodLabels::Config,
    settings,
    add,
    offers_gpus: true,
    writes_label: |_| false,
};

const SOCKETS: &str = "/var/lib/kubelet/device-plugins";
const NAMING: &str = "resource_naming_strategy";

fn settings(spec: &DeviceConfigSpec) -> Option<Operand> {
    let section = spec.device_plugin.as_ref()?;
    Some(Operand {
        enable: section.enable_device_plugin.or(Some(true)),
        image: section.device_plugin_image.clone(),
        image_pull_policy: section.device_plugin_image_pull_policy.clone(),
        image_registry_secret: section.image_registry_secret.clone(),
        selector: None,
        upgrade_policy: section.upgrade_policy.clone(),
    })
}

fn add(stack: &mut Stack, config: &Config, operand: &Operand) -> Result<(), Problem> {
    let section = config.spec.device_plugin.clone().unwrap_or_default();
    let built_in = if config.openshift {
        "rocm/k8s-device-plugin:rhubi-latest"
    } else {
        "rocm/k8s-device-plugin:latest"
    };
    let mut flags = section.device_plugin_arguments;
    if config.driver_type() != DriverType::Container {
        flags.entry(NAMING.into()).or_insert("mixed".into());
    }
    let usual = ["-logtostderr=true", "-stderrthreshold=INFO", "-v=5", "-pulse=30"].map(String::from);
    let sockets = non_empty(&section.kubelet_socket_path).unwrap_or(SOCKETS);

    let mut plugin = Container::new("device-plugin", non_empty(&operand.image).unwrap_or(built_in))
        .command(["./k8s-device-plugin"])
        .args(usual.into_iter().chain(flags.iter().map(|(flag, value)| format!("-{flag}={value}"))))
        .env_from_field("DS_NODE_NAME", "spec.nodeName")
        .mount(Volume::directory("kubelet-device-plugins", sockets).at(SOCKETS))
        .mount(Volume::directory("sys", "/sys"))
        .mount(Volume::created_directory("health", HEALTH_DIRECTORY));
    plugin.spec.working_dir = Some("/root".into());

    let tolerations = &section.device_plugin_tolerations;
    let mut pods = COMPONENT.pods(stack, config, operand, "kmm-device-plugin", tolerations, plugin)?;
    pods.spec.host_network = section.host_network.filter(|on| *on);
    stack.add_daemon_set(after_driver(pods, config, config.driver_type()).build());
    Ok(())
}

/// The plugin exits on a flag or value that it does not know.
pub fn check_arguments(arguments: &StringMap) -> Result<(), Problem> {
    let invalid = |message| Err(Problem::invalid("devicePlugin.devicePluginArguments", message));
    for (flag, value) in arguments {
        let allowed: &[&str] = match flag.as_str() {
            NAMING => &["single", "mixed"],
            "driver_type" => &["container", "vf-passthrough", "pf-passthrough"],
            _ => return invalid(format!("{flag:?} is neither {NAMING} nor driver_type")),
        };
        if !allowed.contains(&value.as_str()) {
            return invalid(format!("{flag} is {value:?}, but must be one of {}", allowed.join(", ")));
        }
    }
    Ok(())
}

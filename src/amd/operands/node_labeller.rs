//! The node labeller, which labels nodes with the properties of their GPUs.

use super::component::{Component, PodLabels, after_driver};
use crate::amd::config::Config;
use crate::api::amd::{DeviceConfigSpec, DevicePlugin, DriverType, Operand};
use crate::api::common::non_empty;
use crate::stack::pod::{Container, Volume, literal};
use crate::stack::{Problem, Stack};

pub const COMPONENT: Component = Component {
    name: "node-labeller",
    field: "devicePlugin",
    node_label: "gpu-operator.dev/amd.node-labeller",
    pod_labels: PodLabels::Config,
    settings,
    add,
    offers_gpus: false,
    writes_label,
};

const USUAL_PROPERTIES: [&str; 7] =
    ["vram", "cu-count", "simd-count", "device-id", "family", "product-name", "driver-version"];
const OTHER_PROPERTIES: [&str; 3] = ["firmware", "driver-src-version", "mode"];
const PARTITION_PROPERTIES: [&str; 3] =
    ["compute-memory-partition", "compute-partitioning-supported", "memory-partitioning-supported"];

fn settings(spec: &DeviceConfigSpec) -> Option<Operand> {
    let section = spec.device_plugin.as_ref()?;
    Some(Operand {
        enable: section.enable_node_labeller.or(Some(true)),
        image: section.node_labeller_image.clone(),
        image_pull_policy: section.node_labeller_image_pull_policy.clone(),
        image_registry_secret: section.image_registry_secret.clone(),
        selector: None,
        upgrade_policy: section.upgrade_policy.clone(),
    })
}

fn add(stack: &mut Stack, config: &Config, operand: &Operand) -> Result<(), Problem> {
    let section = config.spec.device_plugin.clone().unwrap_or_default();
    let usual: &[&str] = match config.driver_type() {
        DriverType::Container => &USUAL_PROPERTIES,
        DriverType::VfPassthrough => &["device-id", "driver-version"],
        DriverType::PfPassthrough => &["device-id"],
    };
    let further = section.node_labeller_arguments.iter().map(String::as_str);
    // A lone dash would end the flags, and those after it would be ignored.
    if further.clone().any(|flag| flag.trim_start_matches('-').is_empty()) {
        return Err(Problem::invalid("devicePlugin.nodeLabellerArguments", "an entry names no flag"));
    }
    let built_in = image_for_plugin(&section, config.openshift);

    let mut labeller =
        Container::new("node-labeller-container", non_empty(&operand.image).unwrap_or(&built_in))
            .command(["./k8s-node-labeller"])
            .args(usual.iter().copied().chain(further).map(|flag| format!("-{}", literal(flag))))
            .env_from_field("DS_NODE_NAME", "spec.nodeName")
            .mount(Volume::directory("dev-volume", "/dev"))
            .mount(Volume::directory("sys-volume", "/sys"))
            .resources(&section.node_labeller_resources);
    labeller.spec.working_dir = Some("/root".into());

    let tolerations = &section.node_labeller_tolerations;
    let pods = COMPONENT.pods(stack, config, operand, "node-labeller", tolerations, labeller)?;
    stack.add_daemon_set(after_driver(pods, config, config.driver_type()).build());
    Ok(())
}

/// The labeller of the same release as the plugin, where the plugin's image names one.
fn image_for_plugin(section: &DevicePlugin, openshift: bool) -> String {
    let tag = non_empty(&section.device_plugin_image)
        .and_then(|image| image.split('@').next()?.rsplit_once("rocm/k8s-device-plugin:"))
        .map(|(_, tag)| tag);
    if openshift {
        format!("rocm/k8s-node-labeller:{}", tag.unwrap_or("rhubi-latest"))
    } else {
        format!("rocm/k8s-device-plugin:labeller-{}", tag.unwrap_or("latest"))
    }
}

/// `gpu.<property>`, its counting form `gpu.<property>.<value>`, and the partition labels.
fn writes_label(key: &str) -> bool {
    let Some(("amd.com" | "beta.amd.com", name)) = key.split_once('/') else { return false };
    match name.strip_prefix("gpu.").and_then(|rest| rest.split('.').next()) {
        Some(property) => USUAL_PROPERTIES.contains(&property) || OTHER_PROPERTIES.contains(&property),
        None => PARTITION_PROPERTIES.contains(&name),
    }
}

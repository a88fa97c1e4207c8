//! The driver for Dynamic Resource Allocation. Its DeviceClass is in the chart.

use super::component::{Component, PodLabels, after_driver};
use crate::amd::config::Config;
use crate::api::amd::{DriverType, Operand};
use crate::api::common::non_empty;
use crate::stack::pod::{Container, Volume, literal};
use crate::stack::{Problem, Stack};

pub const COMPONENT: Component = Component {
    name: "dra-driver",
    field: "draDriver",
    node_label: "gpu-operator.dev/amd.dra-driver",
    pod_labels: PodLabels::DaemonSet,
    settings: |spec| Some(spec.dra_driver.as_ref()?.operand.clone()),
    add,
    offers_gpus: true,
    writes_label: |_| false,
};

const IMAGE: &str = "rocm/k8s-gpu-dra-driver:latest";
const CDI: &str = "/var/run/cdi";
const REGISTRY: &str = "/var/lib/kubelet/plugins_registry";
const PLUGINS: &str = "/var/lib/kubelet/plugins";

fn add(stack: &mut Stack, config: &Config, operand: &Operand) -> Result<(), Problem> {
    let section = config.spec.dra_driver.clone().unwrap_or_default();
    let plugin = Container::new("plugin", non_empty(&operand.image).unwrap_or(IMAGE))
        .command(["gpu-kubeletplugin"])
        .args(section.cmd_line_arguments.iter().map(|(flag, value)| literal(&format!("-{flag}={value}"))))
        .env("CDI_ROOT", CDI)
        .env("KUBELET_REGISTRAR_DIRECTORY_PATH", REGISTRY)
        .env("KUBELET_PLUGINS_DIRECTORY_PATH", PLUGINS)
        .env_from_field("NODE_NAME", "spec.nodeName")
        .env_from_field("NAMESPACE", "metadata.namespace")
        .mount(Volume::host("plugins-registry", REGISTRY))
        .mount(Volume::host("plugins", PLUGINS))
        .mount(Volume::host("cdi", CDI))
        .mount(Volume::host("dev", "/dev"))
        .mount(Volume::host("sys", "/sys"));

    let pods = COMPONENT.pods(stack, config, operand, "dra-driver", &section.tolerations, plugin)?;
    // It serves amdgpu's devices only, whatever the driver type.
    stack.add_daemon_set(after_driver(pods, config, DriverType::Container).build());
    Ok(())
}

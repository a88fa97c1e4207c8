//! The manager that creates the vGPU devices that a node's label `nvidia.com/vgpu.config` asks for.

use serde_json::json;

use super::component::{Component, Spread};
use crate::api::common::non_empty;
use crate::api::nvidia::ClusterPolicySpec;
use crate::fleet::Kind;
use crate::nvidia::container::{Steps, privileged};
use crate::nvidia::context::{Context, is_asked_for, require_key};
use crate::nvidia::image::{BuiltIn, CLOUD_NATIVE, built_in};
use crate::nvidia::labels::VGPU;
use crate::nvidia::{host, script, tables};
use crate::stack::pod::{Pods, Volume};
use crate::stack::{Problem, Stack};

const NAME: &str = "nvidia-vgpu-device-manager";
const IMAGE: BuiltIn = built_in(CLOUD_NATIVE, "vgpu-device-manager", "v0.5.0");
const DEFAULT_SETS: &str = "default-vgpu-devices-config";

pub const COMPONENT: Component = Component {
    gate: "nvidia.com/gpu.deploy.vgpu-device-manager",
    workloads: VGPU,
    runs: |spec| is_asked_for(&spec.vgpu_device_manager.operand),
    objects: Some(add_defaults),
    pods,
    spread: Spread::Together,
};

fn pods(context: &Context) -> Result<Pods, Problem> {
    let Context { spec, host, stack, .. } = context;
    let manager = &spec.vgpu_device_manager;
    let image = IMAGE.with(&manager.operand.image, "vgpuDeviceManager")?;
    if let Some(name) = own_sets(spec) {
        require_key(stack, Kind::ConfigMap, name, "config.yaml", "vgpuDeviceManager.config.name")?;
    }
    let await_driver = context
        .validation("vgpu-manager-validation")
        .command(script::command(&[script::AWAIT_FILE]))
        .args(["vgpu-manager-ready", "host-vgpu-manager-ready"])
        .mount(host::validations().bidirectional());
    let main = privileged(NAME, &image)
        .node_name()
        .namespace_in("NAMESPACE")
        .env("CONFIG_FILE", "/vgpu-config/config.yaml")
        .env("DEFAULT_VGPU_CONFIG", non_empty(&manager.config.default).unwrap_or("default"))
        .mount(Volume::config_map("vgpu-config", own_sets(spec).unwrap_or(DEFAULT_SETS), "/vgpu-config"))
        .mount(host::sys())
        .mount(host.root().host_to_container())
        .mount(host.driver().at("/driver-root"))
        .configured(&manager.operand);
    Ok(context.pods(NAME, NAME, &manager.operand).init(await_driver).container(main))
}

fn own_sets(spec: &ClusterPolicySpec) -> Option<&str> {
    non_empty(&spec.vgpu_device_manager.config.name).filter(|name| *name != DEFAULT_SETS)
}

fn add_defaults(stack: &mut Stack, spec: &ClusterPolicySpec) {
    if own_sets(spec).is_none() {
        stack.add(Kind::ConfigMap, DEFAULT_SETS, json!({"data": {"config.yaml": *tables::vgpu::SETS}}));
    }
}

//! The daemon that shares a GPU through the Multi-Process Service, where the plugin is set up for it.

use super::component::{Component, Spread};
use super::config_manager;
use crate::api::common::non_empty;
use crate::api::nvidia::ClusterPolicySpec;
use crate::nvidia::container::{Steps, privileged};
use crate::nvidia::context::{Context, is_on};
use crate::nvidia::labels::{CONTAINERS, gate};
use crate::nvidia::{host, image, releases};
use crate::stack::Problem;
use crate::stack::pod::{Pods, Volume};

const MAIN: &str = "mps-control-daemon-ctr";

pub const COMPONENT: Component = Component {
    gate: gate::DEVICE_PLUGIN,
    workloads: CONTAINERS,
    runs: |spec| is_on(&spec.device_plugin.operand) && releases::has_mps(spec),
    objects: None,
    pods,
    spread: Spread::Together,
};

fn pods(context: &Context) -> Result<Pods, Problem> {
    let spec = context.spec;
    let operand = &spec.device_plugin.operand;
    let image = image::DEVICE_PLUGIN.with(&operand.image, "devicePlugin")?;
    let mounts = privileged("mps-control-daemon-mounts", &image)
        .command(["mps-control-daemon", "mount-shm"])
        .mount(root(spec).bidirectional())
        .resources(&operand.resources);
    let main = privileged(MAIN, &image)
        .command(["mps-control-daemon"])
        .node_name()
        .env("NVIDIA_VISIBLE_DEVICES", "all")
        .env("NVIDIA_DRIVER_CAPABILITIES", "compute,utility")
        .mount(root(spec))
        .mount(shared_memory(spec))
        .resources(&operand.resources);
    let mut pods = context
        .pods("nvidia-device-plugin-mps-control-daemon", "nvidia-device-plugin", operand)
        .on_nodes("nvidia.com/mps.capable", "true")
        .init(context.await_toolkit(host::run_nvidia()))
        .init(mounts);
    pods.spec.host_pid = Some(true);
    let (pods, main) = (context.with_gpus(pods, MAIN), context.with_mig_strategy(main));
    config_manager::around(context, pods, main, "/usr/bin/mps-control-daemon")
}

pub fn root_path(spec: &ClusterPolicySpec) -> &str {
    non_empty(&spec.device_plugin.mps.root).unwrap_or("/run/nvidia/mps")
}

pub fn root(spec: &ClusterPolicySpec) -> Volume {
    Volume::created_directory("mps-root", root_path(spec)).at("/mps")
}

pub fn shared_memory(spec: &ClusterPolicySpec) -> Volume {
    Volume::host("mps-shm", &host::join(root_path(spec), "shm")).at("/dev/shm")
}

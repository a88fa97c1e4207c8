//! The validator of nodes whose GPUs go to virtual machines.

use super::cc_manager;
use super::component::{Component, Spread};
use super::validator::{step, validator_pods};
use crate::nvidia::container::Steps;
use crate::nvidia::context::Context;
use crate::nvidia::labels::MACHINES;
use crate::stack::Problem;
use crate::stack::pod::Pods;

pub const COMPONENT: Component = Component {
    gate: "nvidia.com/gpu.deploy.sandbox-validator",
    workloads: MACHINES,
    runs: |_| true,
    objects: None,
    pods,
    spread: Spread::Together,
};

fn pods(context: &Context) -> Result<Pods, Problem> {
    let Context { spec, host, .. } = context;
    let waiting_for = |component| step(context, component, true).sharing_files().node_name();
    let default_workload = spec.sandbox_workloads.default_workload.unwrap_or_default().as_str();
    let by_workload = |component| waiting_for(component).env("DEFAULT_GPU_WORKLOAD_CONFIG", default_workload);
    let vfio = by_workload("vfio-pci").mount(host.root_to_read());
    let vgpu_manager = by_workload("vgpu-manager").mount(host.root_to_read()).mount(host.driver());
    Ok(validator_pods(context, "nvidia-sandbox-validator", "rm -f /run/nvidia/validations/*")
        .when(cc_manager::runs(spec), |pods| pods.init(waiting_for("cc-manager")))
        .init(vfio.user_env(&spec.validator.vfio_pci.env))
        .init(vgpu_manager.user_env(&spec.validator.vgpu_manager.env))
        .init(by_workload("vgpu-devices").user_env(&spec.validator.vgpu_devices.env)))
}

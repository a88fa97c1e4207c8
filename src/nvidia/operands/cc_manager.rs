//! The manager of the GPUs' confidential computing mode.

use super::component::{Component, Spread};
use crate::api::nvidia::{CcMode, ClusterPolicySpec, SandboxMode};
use crate::nvidia::container::{Steps, privileged, small_helper};
use crate::nvidia::context::{Context, is_asked_for};
use crate::nvidia::labels::MACHINES;
use crate::nvidia::{host, image, releases};
use crate::stack::Problem;
use crate::stack::pod::Pods;

const NAME: &str = "nvidia-cc-manager";

pub const COMPONENT: Component = Component {
    gate: "nvidia.com/gpu.deploy.cc-manager",
    workloads: MACHINES,
    runs,
    objects: None,
    pods,
    spread: Spread::Together,
};

pub fn runs(spec: &ClusterPolicySpec) -> bool {
    is_asked_for(&spec.cc_manager.operand)
        && (spec.sandbox_workloads.mode == Some(SandboxMode::Kata) || releases::cc_manager_ignores_mode(spec))
}

fn pods(context: &Context) -> Result<Pods, Problem> {
    let manager = &context.spec.cc_manager;
    let image = image::CC_MANAGER.with(&manager.operand.image, "ccManager")?;
    let main = privileged(NAME, &image)
        .sharing_files()
        .node_name()
        .without_gpus()
        .env_if_set("DEFAULT_CC_MODE", manager.default_mode.map(CcMode::as_str))
        .mount(host::sys())
        .mount(host::run_nvidia())
        .resources(&small_helper())
        .before_stop(&["/bin/rm", "-f", "/run/nvidia/validations/.cc-manager-ctr-ready"]);
    let pods = context.pods_selected_by(NAME, &[("name", NAME)], NAME, &manager.operand);
    let (pods, main) = releases::cc_manager(&image, pods, main);
    Ok(pods.container(main.configured(&manager.operand)))
}

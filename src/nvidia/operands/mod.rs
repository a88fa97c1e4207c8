//! Everything that a ClusterPolicy runs besides drivers. Each operand has one file.

mod cc_manager;
mod component;
mod config_manager;
mod dcgm;
mod dcgm_exporter;
mod device_plugin;
mod feature_discovery;
mod kata_manager;
mod mig_manager;
mod mps;
mod node_status_exporter;
mod runtime_files;
mod sandbox_plugins;
mod sandbox_validator;
mod service;
mod toolkit;
mod validator;
mod variants;
mod vgpu_device_manager;

use component::Component;
pub use mig_manager::NAME as MIG_MANAGER;
pub use validator::NAME as VALIDATOR;
pub use variants::Platforms;
use variants::Variants;

use super::context::validator_image;
use crate::api::nvidia::{ClusterPolicySpec, Workload};
use crate::stack::Stack;

/// In the order in which they come up, so that status names the first that is missing on a node.
pub const COMPONENTS: &[Component] = &[
    toolkit::COMPONENT,
    validator::COMPONENT,
    device_plugin::COMPONENT,
    mps::COMPONENT,
    feature_discovery::COMPONENT,
    mig_manager::COMPONENT,
    dcgm::COMPONENT,
    dcgm_exporter::COMPONENT,
    node_status_exporter::COMPONENT,
    sandbox_validator::COMPONENT,
    sandbox_plugins::KUBEVIRT,
    sandbox_plugins::KATA,
    vgpu_device_manager::COMPONENT,
    cc_manager::COMPONENT,
    kata_manager::COMPONENT,
];

/// `platforms` are those of the GPU nodes, so a cluster without any gets no DaemonSet.
pub fn add_all(stack: &mut Stack, spec: &ClusterPolicySpec, platforms: &Platforms) {
    let Some(validator) = &stack.attempt(validator_image(spec)) else { return };
    service::add_operator_monitor(stack, &spec.operator.metrics.service_monitor);
    toolkit::add_runtime_classes(stack, spec);
    let has_machines = spec.sandbox_workloads.enabled == Some(true);
    for component in COMPONENTS {
        if (has_machines || component.workloads.contains(&Workload::Container)) && (component.runs)(spec) {
            if let Some(add) = component.objects {
                add(stack, spec);
            }
            Variants { component, spec, platforms: platforms.of(component), validator }.add(stack);
        }
    }
}

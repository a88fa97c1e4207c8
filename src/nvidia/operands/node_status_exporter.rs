//! The exporter of each node's validation results.

use super::component::{Component, Spread};
use super::service;
use crate::api::nvidia::{ClusterPolicySpec, ServiceMonitor};
use crate::fleet::{Gap, Kind};
use crate::nvidia::container::{Steps, privileged};
use crate::nvidia::context::{Context, is_asked_for};
use crate::nvidia::labels::CONTAINERS;
use crate::nvidia::{host, image};
use crate::stack::pod::Pods;
use crate::stack::{Problem, Stack};

const NAME: &str = "nvidia-node-status-exporter";
const PORT_NAME: &str = "node-status";
const PORT: i32 = 8000;

pub const COMPONENT: Component = Component {
    gate: "nvidia.com/gpu.deploy.node-status-exporter",
    workloads: CONTAINERS,
    runs: |spec| is_asked_for(&spec.node_status_exporter),
    objects: Some(add_service),
    pods,
    spread: Spread::Together,
};

fn pods(context: &Context) -> Result<Pods, Problem> {
    let operand = &context.spec.node_status_exporter;
    let image = image::VALIDATOR.with(&operand.image, "nodeStatusExporter")?;
    let main = privileged(NAME, &image)
        .run_as_root()
        .command(["nvidia-validator"])
        .port(PORT_NAME, PORT)
        .without_gpus()
        .env("COMPONENT", "metrics")
        .env("METRICS_PORT", PORT.to_string())
        .node_name()
        .namespace_in("OPERATOR_NAMESPACE")
        .mount(host::run_nvidia().host_to_container())
        .mount(context.host.root_to_read())
        .configured(operand);
    Ok(context.pods(NAME, NAME, operand).container(main))
}

fn add_service(stack: &mut Stack, _: &ClusterPolicySpec) {
    stack.add(Kind::Service, NAME, service::for_metrics(NAME, PORT_NAME, PORT));
    // No field asks for this one, so its absence is nothing to report.
    if stack.fleet.gap(Kind::ServiceMonitor, stack.namespace) != Some(&Gap::NotInstalled) {
        service::add_monitor(stack, NAME, PORT_NAME, &ServiceMonitor::default());
    }
}

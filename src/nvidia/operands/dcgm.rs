//! DCGM's host engine, which the exporter and users' own tools query.

use k8s_openapi::api::core::v1::{Probe, TCPSocketAction};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::json;

use super::component::{Component, Spread};
use super::service;
use crate::api::nvidia::ClusterPolicySpec;
use crate::fleet::Kind;
use crate::nvidia::container::{Steps, privileged, timing};
use crate::nvidia::context::{Context, is_on};
use crate::nvidia::labels::CONTAINERS;
use crate::nvidia::{host, image};
use crate::stack::pod::Pods;
use crate::stack::{Problem, Stack};

pub const NAME: &str = "nvidia-dcgm";
pub const PORT: i32 = 5555;
const MAIN: &str = "nvidia-dcgm-ctr";

pub const COMPONENT: Component = Component {
    gate: "nvidia.com/gpu.deploy.dcgm",
    workloads: CONTAINERS,
    runs: |spec| is_on(&spec.dcgm.operand),
    objects: Some(add_service),
    pods,
    spread: Spread::Together,
};

fn pods(context: &Context) -> Result<Pods, Problem> {
    let operand = &context.spec.dcgm.operand;
    let image = image::DCGM.with(&operand.image, "dcgm")?;
    let mut main = privileged(MAIN, &image).port("dcgm", PORT).configured(operand);
    let host_port = context.spec.dcgm.host_port.filter(|port| *port != 0);
    if operand.host_network == Some(true) && host_port.is_some_and(|port| port != PORT) {
        return Err(Problem::invalid(
            "dcgm.hostPort",
            format!("must be {PORT} while spec.dcgm.hostNetwork is true"),
        ));
    }
    main.spec.ports.iter_mut().flatten().for_each(|port| port.host_port = host_port);
    let tcp_socket = Some(TCPSocketAction { port: IntOrString::Int(PORT), host: None });
    main.spec.liveness_probe = Some(Probe { tcp_socket, ..timing(15, 10, 1, 3) });
    main.spec.readiness_probe = main.spec.liveness_probe.clone();
    let pods =
        context.pods(NAME, NAME, operand).init(context.await_toolkit(host::run_nvidia())).container(main);
    Ok(context.with_gpus(pods, MAIN))
}

fn add_service(stack: &mut Stack, _: &ClusterPolicySpec) {
    let mut body = service::body(NAME, "dcgm", PORT);
    // An exporter must reach the engine of its own node.
    body["spec"]["internalTrafficPolicy"] = json!("Local");
    stack.add(Kind::Service, NAME, body);
}

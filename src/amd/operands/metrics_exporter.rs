//! The metrics exporter and its Service.

use k8s_openapi::api::core::v1::{ResourceRequirements, Service, ServicePort, ServiceSpec, Toleration};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::component::{Component, HEALTH_DIRECTORY, PodLabels, after_driver, existing};
use super::{rbac_proxy, service_monitor};
use crate::amd::config::Config;
use crate::amd::repair;
use crate::api::amd::{MetricsExporter, Operand, ServiceType};
use crate::api::common::{StringMap, non_empty};
use crate::fleet::Kind;
use crate::stack::pod::{Container, Volume, tolerating};
use crate::stack::{Problem, Stack};

pub const COMPONENT: Component = Component {
    name: "metrics-exporter",
    field: "metricsExporter",
    node_label: "gpu-operator.dev/amd.metrics-exporter",
    pod_labels: PodLabels::ConfigAndComponent,
    settings: |spec| Some(spec.metrics_exporter.as_ref()?.operand.clone()),
    add,
    offers_gpus: false,
    writes_label: |key| key.starts_with("metricsexporter.amd.com."),
};

pub const PORT_NAME: &str = "exporter-port";
/// The Service's label, valued with its name.
pub const SERVICE_LABEL: &str = "app.kubernetes.io/service";

const IMAGE: &str = "docker.io/rocm/device-metrics-exporter:v1.5.1";
const DEFAULT_PORT: i32 = 5000;
const POD_RESOURCES: &str = "/var/lib/kubelet/pod-resources";

fn add(stack: &mut Stack, config: &Config, operand: &Operand) -> Result<(), Problem> {
    let section = config.spec.metrics_exporter.clone().unwrap_or_default();
    let port = match section.port.unwrap_or(0) {
        0 => DEFAULT_PORT,
        port @ 1..=65535 => port,
        port => return Err(Problem::invalid("metricsExporter.port", format!("{port} is not a port number"))),
    };
    let proxy = rbac_proxy::settings(&section);
    let own_port = match proxy {
        None => port,
        Some(_) if port == DEFAULT_PORT => DEFAULT_PORT - 1,
        Some(_) => DEFAULT_PORT,
    };
    let pod_resources = non_empty(&section.pod_resource_api_socket_path).unwrap_or(POD_RESOURCES);

    let mut exporter =
        Container::new("metrics-exporter-container", non_empty(&operand.image).unwrap_or(IMAGE))
            .env_from_field("DS_NODE_NAME", "spec.nodeName")
            .env("METRICS_EXPORTER_PORT", own_port.to_string())
            .env("AMD_EXPORTER_RELAXED_FLAGS_PARSING", "true")
            .mount(Volume::directory("dev-volume", "/dev"))
            .mount(Volume::directory("sys-volume", "/sys"))
            .mount(Volume::directory("pod-resources", pod_resources).at(POD_RESOURCES))
            .mount(Volume::created_directory("health", HEALTH_DIRECTORY))
            .mount(Volume::created_directory("slurm", "/var/run/exporter"))
            .resources(&resources(&section))
            .when(proxy.is_none(), |exporter| exporter.port(PORT_NAME, port))
            .when(proxy.is_some(), |exporter| exporter.args(["--bind=127.0.0.1"]));
    if let Some(name) = existing(stack, Kind::ConfigMap, section.config.as_ref(), "metricsExporter.config")? {
        exporter = exporter.mount(Volume::config_map("metrics-config-volume", name, "/etc/metrics/"));
    }
    exporter.spec.working_dir = Some("/root".into());

    let account = if proxy.is_some() { "metrics-exporter-rbac-proxy" } else { "metrics-exporter" };
    let tolerations = [section.tolerations.clone(), during_repair(config)].concat();
    let mut pods = COMPONENT.pods(stack, config, operand, account, &tolerations, exporter)?;
    pods.annotations = section.pod_annotations.clone();
    pods.spec.host_network = section.host_network.filter(|on| *on);
    pods.spec.termination_grace_period_seconds = Some(1);
    if let Some(proxy) = proxy {
        pods = pods.container(rbac_proxy::add(stack, proxy, port, own_port)?);
    }

    let name = COMPONENT.object_name(stack.key);
    stack.add(Kind::Service, &name, service(&section, &name, port, pods.labels.clone()));
    service_monitor::add(stack, &section, &name, port);
    stack.add_daemon_set(after_driver(pods, config, config.driver_type()).build());
    Ok(())
}

fn resources(section: &MetricsExporter) -> Option<ResourceRequirements> {
    let amounts = |cpu: &str, memory: &str| {
        Some([("cpu".into(), Quantity(cpu.into())), ("memory".into(), Quantity(memory.into()))].into())
    };
    let usual =
        ResourceRequirements { requests: amounts("500m", "512M"), limits: amounts("2", "4G"), claims: None };
    section.resource.clone().or(Some(usual))
}

/// The exporter reports whether a repair worked, so it stays on a node that is tainted for one.
fn during_repair(config: &Config) -> Vec<Toleration> {
    match config.spec.remediation_workflow.as_ref().map(|repair| repair.node_remediation_taints.as_slice()) {
        None | Some([]) => vec![tolerating(repair::NAMES.taint, Some("NoSchedule"))],
        Some(taints) => taints.iter().map(|taint| tolerating(&taint.key, Some(&taint.effect))).collect(),
    }
}

/// Traffic stays on the node that receives it, as each pod knows only its own GPUs.
fn service(section: &MetricsExporter, name: &str, port: i32, pod_labels: StringMap) -> Service {
    let service_type = section.service_type.unwrap_or_default();
    let on_nodes = service_type == ServiceType::NodePort;
    let metadata = ObjectMeta {
        labels: Some([(SERVICE_LABEL.into(), name.into())].into()),
        annotations: Some(section.service_annotations.clone()).filter(|annotations| !annotations.is_empty()),
        ..Default::default()
    };
    let spec = ServiceSpec {
        type_: Some(service_type.as_str().into()),
        selector: Some(pod_labels),
        internal_traffic_policy: Some("Local".into()),
        external_traffic_policy: on_nodes.then(|| "Local".into()),
        ports: Some(vec![ServicePort {
            name: Some(PORT_NAME.into()),
            protocol: Some("TCP".into()),
            port,
            target_port: Some(IntOrString::Int(port)),
            node_port: section.node_port.filter(|_| on_nodes),
            app_protocol: None,
        }]),
        ..Default::default()
    };
    Service { metadata, spec: Some(spec), status: None }
}

//! The exporter of GPU metrics for Prometheus.

use k8s_openapi::api::core::v1::{HTTPGetAction, Probe};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::json;

use super::component::{Component, Spread};
use super::{dcgm, service};
use crate::api::common::non_empty;
use crate::api::nvidia::{ClusterPolicySpec, DcgmExporter, Image};
use crate::fleet::Kind;
use crate::nvidia::container::{Steps, privileged, timing, value_of};
use crate::nvidia::context::{Context, is_on, require_key};
use crate::nvidia::host;
use crate::nvidia::image::{BuiltIn, K8S, NVIDIA, built_in};
use crate::nvidia::labels::CONTAINERS;
use crate::stack::pod::{Pods, Volume};
use crate::stack::{Problem, Stack};

const NAME: &str = "nvidia-dcgm-exporter";
const IMAGE: BuiltIn = built_in(K8S, "dcgm-exporter", "4.6.0-4.8.3-distroless");
const RELABEL_IMAGE: BuiltIn = built_in(NVIDIA, "cuda", "12.6.3-base-ubi9");
const PORT: i32 = 9400;
const COUNTERS: &str = "dcgm-metrics.csv";
const POD_RESOURCES: &str = "/var/lib/kubelet/pod-resources";
const ENGINE: &str = "DCGM_REMOTE_HOSTENGINE_INFO";
const POD_LABELS: &str = "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_LABELS";
const POD_UID: &str = "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_UID";

pub const COMPONENT: Component = Component {
    gate: "nvidia.com/gpu.deploy.dcgm-exporter",
    workloads: CONTAINERS,
    runs: |spec| is_on(&spec.dcgm_exporter.operand),
    objects: Some(add_service),
    pods,
    spread: Spread::Together,
};

fn pods(context: &Context) -> Result<Pods, Problem> {
    let spec = context.spec;
    let exporter = &spec.dcgm_exporter;
    let image = IMAGE.with(&exporter.operand.image, "dcgmExporter")?;
    let kubelet = non_empty(&spec.host_paths.kubelet_root_dir).unwrap_or("/var/lib/kubelet");
    let pod_resources =
        Volume::host("pod-gpu-resources", &host::join(kubelet, "pod-resources")).at(POD_RESOURCES);
    let allowlist = exporter.pod_label_allowlist_regex.join(",");
    let mut main = privileged(NAME, &image)
        .port("metrics", PORT)
        .node_name()
        .env("DCGM_EXPORTER_LISTEN", format!(":{PORT}"))
        .env("DCGM_EXPORTER_KUBERNETES", "true")
        .env("DCGM_EXPORTER_COLLECTORS", "/etc/dcgm-exporter/dcp-metrics-included.csv")
        .when(is_on(&spec.dcgm.operand), |main| main.env(ENGINE, format!("{}:{}", dcgm::NAME, dcgm::PORT)))
        .flag(POD_LABELS, exporter.enable_pod_labels == Some(true))
        .flag(POD_UID, exporter.enable_pod_uid == Some(true))
        .when(!allowlist.is_empty(), |main| {
            // In a pattern, the kubelet must not read `$` as its own.
            main.env("DCGM_EXPORTER_KUBERNETES_POD_LABEL_ALLOWLIST_REGEX", allowlist.replace("$(", "$$("))
        })
        .mount(pod_resources.clone().read_only());
    if let Some(name) = exporter.config.name() {
        require_key(context.stack, Kind::ConfigMap, name, COUNTERS, "dcgmExporter.config.name")?;
        let at = host::join("/etc/dcgm-exporter", COUNTERS);
        let counters = Volume::config_map("metrics-config", name, &at).sub_path(COUNTERS).read_only();
        main = main.env("DCGM_EXPORTER_COLLECTORS", at).mount(counters);
    }
    if exporter.hpc_job_mapping.enabled == Some(true) {
        let jobs =
            non_empty(&exporter.hpc_job_mapping.directory).unwrap_or("/var/lib/dcgm-exporter/job-mapping");
        main = main
            .env("DCGM_HPC_JOB_MAPPING_DIR", jobs)
            .mount(Volume::created_directory("hpc-job-mapping", jobs).read_only());
    }
    let health =
        HTTPGetAction { path: Some("/health".into()), port: IntOrString::Int(PORT), ..Default::default() };
    main.spec.liveness_probe = Some(Probe { http_get: Some(health.clone()), ..timing(45, 5, 1, 3) });
    main.spec.readiness_probe = Some(Probe { http_get: Some(health), ..timing(45, 10, 1, 3) });

    let mut operand = exporter.operand.clone();
    if value_of(&operand.env, ENGINE).is_some_and(|address| address.starts_with("localhost")) {
        // That means the node's own engine.
        operand.host_network.get_or_insert(true);
    }
    let mut pods = context
        .pods(NAME, NAME, &operand)
        .init(context.await_toolkit(host::run_nvidia()))
        .container(main.configured(&exporter.operand));
    if context.stack.fleet.is_openshift() && spec.operator.init_container != Image::default() {
        // Exporters of older releases can open the kubelet's socket only under this SELinux type.
        let image = RELABEL_IMAGE.with(&spec.operator.init_container, "operator.initContainer")?;
        let relabel = privileged("init-pod-nvidia-node-status-exporter", &image)
            .command(["chcon", "-R", "-t", "container_file_t", POD_RESOURCES])
            .without_gpus()
            .mount(pod_resources);
        pods = pods.init(relabel).pull_secrets(image.pull_secrets);
    }
    pods.annotations.extend(exporter.annotations.clone());
    pods.spec.host_pid = exporter.host_pid.filter(|shared| *shared);
    pods.spec.automount_service_account_token = Some(reads_the_api(exporter));
    Ok(context.with_gpus(pods, NAME))
}

fn reads_the_api(exporter: &DcgmExporter) -> bool {
    let given = |name| value_of(&exporter.operand.env, name);
    let by_variable =
        |name| given(name).is_some_and(|value| ["true", "t", "1"].contains(&&*value.to_lowercase()));
    exporter.enable_pod_labels == Some(true)
        || exporter.enable_pod_uid == Some(true)
        || [POD_LABELS, POD_UID].into_iter().any(by_variable)
        || given("DCGM_EXPORTER_CONFIGMAP_DATA").is_some_and(|source| source != "none")
}

fn add_service(stack: &mut Stack, spec: &ClusterPolicySpec) {
    let DcgmExporter { service, service_monitor, .. } = &spec.dcgm_exporter;
    let mut body = service::for_metrics(NAME, "gpu-metrics", PORT);
    for (field, value) in
        [("type", &service.type_), ("internalTrafficPolicy", &service.internal_traffic_policy)]
    {
        if let Some(value) = non_empty(value) {
            body["spec"][field] = json!(value);
        }
    }
    stack.add(Kind::Service, NAME, body);
    if service_monitor.enabled == Some(true) {
        service::add_monitor(stack, NAME, "gpu-metrics", service_monitor);
    }
}

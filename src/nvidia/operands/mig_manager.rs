//! The MIG manager, which partitions a node's GPUs as its label `nvidia.com/mig.config` says.

use serde_json::json;

use super::component::{Component, Spread};
use crate::api::common::non_empty;
use crate::api::nvidia::ClusterPolicySpec;
use crate::fleet::Kind;
use crate::nvidia::container::{Steps, privileged};
use crate::nvidia::context::{Context, is_on, require_key};
use crate::nvidia::image::{BuiltIn, CLOUD_NATIVE, built_in};
use crate::nvidia::labels::{CONTAINERS, gate};
use crate::nvidia::{host, releases, script, tables};
use crate::stack::pod::{Pods, Volume};
use crate::stack::{Problem, Stack, from_json};

pub const NAME: &str = "nvidia-mig-manager";
const IMAGE: BuiltIn = built_in(CLOUD_NATIVE, "k8s-mig-manager", "v0.15.0");
const DEFAULT_LAYOUTS: &str = "default-mig-parted-config";
const DEFAULT_CLIENTS: &str = "default-gpu-clients";
/// The systemd services that keep a GPU open.
const CLIENTS: [&str; 9] = [
    "dcgm",
    "dcgm-exporter",
    "nv_peer_mem",
    "nvidia-dcgm",
    "nvsm",
    "nvsm-api-gateway",
    "nvsm-core",
    "nvsm-mqtt",
    "nvsm-notifier",
];

pub const COMPONENT: Component = Component {
    gate: gate::MIG_MANAGER,
    workloads: CONTAINERS,
    runs: |spec| is_on(&spec.mig_manager.operand),
    objects: Some(add_defaults),
    pods,
    spread: Spread::Together,
};

fn pods(context: &Context) -> Result<Pods, Problem> {
    let Context { spec, host, stack, .. } = context;
    let manager = &spec.mig_manager;
    let image = IMAGE.with(&manager.operand.image, "migManager")?;
    let (layouts, clients) = (non_empty(&manager.config.name), manager.gpu_clients_config.name());
    // Older charts name the built-in ConfigMaps.
    if let Some(name) = layouts.filter(|name| *name != DEFAULT_LAYOUTS) {
        require_key(stack, Kind::ConfigMap, name, "config.yaml", "migManager.config.name")?;
    }
    if let Some(name) = clients.filter(|name| *name != DEFAULT_CLIENTS) {
        require_key(stack, Kind::ConfigMap, name, "clients.yaml", "migManager.gpuClientsConfig.name")?;
    }
    let mut volume =
        Volume::config_map("mig-parted-config", layouts.unwrap_or(DEFAULT_LAYOUTS), "/mig-parted-config");
    let (variable, file) = if layouts.is_none() && releases::works_out_mig_layouts(&image) {
        // Under this name it is only the fallback for a GPU that the manager cannot query.
        let items = json!([{"key": "config.yaml", "path": "config-default.yaml"}]);
        volume.source.config_map.get_or_insert_default().items = from_json(&items);
        ("DEFAULT_CONFIG_FILE", "config-default.yaml")
    } else {
        ("CONFIG_FILE", "config.yaml")
    };
    let main = releases::after_driver(context, privileged(NAME, &image), script::MIG_MANAGER)
        .node_name()
        .env_from_field("POD_NAME", "metadata.name")
        .namespace_in("POD_NAMESPACE")
        .namespace_in("DEFAULT_GPU_CLIENTS_NAMESPACE")
        .env("GPU_CLIENTS_FILE", "/gpu-clients/clients.yaml")
        .env(variable, host::join("/mig-parted-config", file))
        .mount(volume)
        .mount(Volume::config_map("gpu-clients", clients.unwrap_or(DEFAULT_CLIENTS), "/gpu-clients"))
        .mount(host::validations())
        .mount(host::sys())
        .mount(host.root().host_to_container())
        .mount(host.driver().at("/driver-root"))
        .mount(host::cdi());
    let mut pods = context
        .pods(NAME, NAME, &manager.operand)
        .init(context.await_toolkit(host::validations()))
        .container(context.with_cdi(main).configured(&manager.operand).secured(&manager.security_context));
    (pods.spec.host_pid, pods.spec.host_ipc) = (Some(true), Some(true));
    Ok(context.with_gpus(pods, NAME))
}

fn add_defaults(stack: &mut Stack, spec: &ClusterPolicySpec) {
    if non_empty(&spec.mig_manager.config.name).is_none_or(|name| name == DEFAULT_LAYOUTS) {
        stack.add(Kind::ConfigMap, DEFAULT_LAYOUTS, json!({"data": {"config.yaml": *tables::mig::LAYOUTS}}));
    }
    if spec.mig_manager.gpu_clients_config.name().is_none_or(|name| name == DEFAULT_CLIENTS) {
        let services = CLIENTS.map(|name| format!("  - {name}.service\n")).concat();
        let text = format!("version: v1\nsystemd-services:\n{services}");
        stack.add(Kind::ConfigMap, DEFAULT_CLIENTS, json!({"data": {"clients.yaml": text}}));
    }
}

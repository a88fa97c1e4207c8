//! The Kata manager, which installs guest images and adds a runtime for each. NVIDIA ran it until v25.10.

use k8s_openapi::api::core::v1::Probe;
use serde_json::json;

use super::component::{Component, Spread};
use super::runtime_files::{Overrides, name_runtime};
use super::sandbox_plugins::await_check;
use crate::api::common::non_empty;
use crate::api::nvidia::{ClusterPolicySpec, KataConfig, Workload};
use crate::fleet::Kind;
use crate::nvidia::container::{Steps, privileged, timing};
use crate::nvidia::context::{Context, is_asked_for, runtime_class_name};
use crate::nvidia::image::{BuiltIn, CLOUD_NATIVE, built_in};
use crate::nvidia::labels::PASSTHROUGH;
use crate::nvidia::{host, script};
use crate::stack::pod::{Pods, Volume, exec};
use crate::stack::{Problem, Stack, to_json};

const NAME: &str = "nvidia-kata-manager";
const IMAGE: BuiltIn = built_in(CLOUD_NATIVE, "k8s-kata-manager", "v0.2.3");
const CONFIGURATION: &str = "nvidia-kata-manager-config";
const CONFIG_FILE: &str = "/etc/kata-manager/config.yaml";

pub const COMPONENT: Component = Component {
    gate: "nvidia.com/gpu.deploy.kata-manager",
    workloads: PASSTHROUGH,
    runs: |spec| is_asked_for(&spec.kata_manager.operand),
    objects: Some(add_configuration),
    pods,
    spread: Spread::Apart,
};

fn pods(context: &Context) -> Result<Pods, Problem> {
    let manager = &context.spec.kata_manager;
    let image = IMAGE.with(&manager.operand.image, "kataManager")?;
    let mut main = name_runtime(context, privileged(NAME, &image))
        .sharing_files()
        .command(["k8s-kata-manager"])
        .node_name()
        .env("CONFIG_FILE", CONFIG_FILE)
        .env("LOAD_KERNEL_MODULES", "true")
        .env("CDI_ENABLED", "true")
        .env("KATA_ARTIFACTS_DIR", artifacts_dir(&manager.config))
        .mount(Volume::config_map("config", CONFIGURATION, CONFIG_FILE).sub_path("config.yaml"))
        .mount(Volume::created_directory("kata-artifacts", artifacts_dir(&manager.config)))
        .mount(context.host.root_to_read())
        .mount(host::cdi())
        .configured(&manager.operand);
    main.spec.readiness_probe =
        Some(Probe { exec: exec(script::command(&[script::KATA_PROBE])), ..timing(5, 5, 1, 3) });
    let main = Overrides { field: "kataManager.env", env: &manager.operand.env }.with_files(context, main)?;
    let mut pods = context
        .pods_selected_by(NAME, &[("name", NAME)], NAME, &manager.operand)
        .init(await_check(context, "vfio-pci", Workload::VmPassthrough))
        .container(main);
    pods.spec.host_pid = Some(true);
    Ok(pods)
}

fn artifacts_dir(config: &KataConfig) -> &str {
    non_empty(&config.artifacts_dir).unwrap_or("/opt/nvidia-gpu-operator/artifacts/runtimeclasses")
}

fn add_configuration(stack: &mut Stack, spec: &ClusterPolicySpec) {
    let config = &spec.kata_manager.config;
    let file = KataConfig { artifacts_dir: Some(artifacts_dir(config).into()), ..config.clone() };
    stack.add(Kind::ConfigMap, CONFIGURATION, json!({"data": {"config.yaml": to_json(file).to_string()}}));
    for (index, class) in config.runtime_classes.iter().enumerate() {
        if class.name == runtime_class_name(spec) {
            let field = format!("kataManager.config.runtimeClasses[{index}].name");
            stack.report(Problem::invalid(&field, "is the same as spec.operator.runtimeClass"));
            continue;
        }
        let mut nodes = class.node_selector.clone();
        nodes.insert(COMPONENT.gate.into(), "true".into());
        let labels =
            json!({"app.kubernetes.io/component": "gpu-operator", "nvidia.com/kata-runtime-class": "true"});
        let body = json!({"metadata": {"labels": labels}, "handler": class.name, "scheduling": {"nodeSelector": nodes}});
        stack.add(Kind::RuntimeClass, &class.name, body);
    }
}

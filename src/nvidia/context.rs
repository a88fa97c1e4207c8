//! What an operand is rendered from, and the parts that all their DaemonSets share.

use k8s_openapi::api::core::v1::Toleration;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::container::{Steps, privileged};
use super::host::{self, Host};
use super::image::{self, Reference};
use super::labels::gate;
use super::platform::{CONTAINERD, Platform, Runtime};
use super::{releases, script};
use crate::api::common::non_empty;
use crate::api::nvidia::{ClusterPolicySpec, DaemonSets, MigStrategy, Operand};
use crate::fleet::{Key, Kind};
use crate::stack::pod::{Container, Pods, Volume, tolerating};
use crate::stack::{Problem, Stack};

pub struct Context<'a> {
    pub stack: &'a Stack<'a>,
    pub spec: &'a ClusterPolicySpec,
    pub platform: &'static Platform,
    pub host: Host<'a>,
    pub validator: &'a Reference,
    pub gate: &'static str,
}

/// For the operands that run unless they are switched off.
pub fn is_on(operand: &Operand) -> bool {
    operand.enabled != Some(false)
}

/// For those that run only if they are switched on.
pub fn is_asked_for(operand: &Operand) -> bool {
    operand.enabled == Some(true)
}

pub fn uses_cdi(spec: &ClusterPolicySpec) -> bool {
    spec.cdi.enabled.unwrap_or_else(|| releases::cdi_is_default(spec))
}

pub fn uses_nri(spec: &ClusterPolicySpec, platform: &Platform) -> bool {
    spec.cdi.nri_plugin_enabled == Some(true)
        || (platform.needs_nri && uses_cdi(spec) && is_on(&spec.toolkit.operand))
}

/// Asks the toolkit's NRI plugin to give a container every GPU.
pub fn nri_annotation(container: &str) -> (String, String) {
    (format!("nvidia.cdi.k8s.io/container.{container}"), "management.nvidia.com/gpu=all".into())
}

pub fn runtime_class_name(spec: &ClusterPolicySpec) -> &str {
    non_empty(&spec.operator.runtime_class).unwrap_or("nvidia")
}

/// Whether every container is to run under NVIDIA's runtime.
pub fn runtime_is_default(spec: &ClusterPolicySpec) -> bool {
    spec.operator.use_runtime_class == Some(false)
}

/// The class that gives a pod the GPUs. NRI and CRI-O's hook do that without one.
pub fn runtime_class<'a>(spec: &'a ClusterPolicySpec, platform: &Platform) -> Option<&'a str> {
    let by_hook = platform.runtime == Runtime::Crio && !uses_cdi(spec);
    let by_default = runtime_is_default(spec) || releases::needs_no_runtime_class(spec, platform);
    (!by_hook && !by_default && !uses_nri(spec, platform)).then(|| runtime_class_name(spec))
}

pub fn validator_image(spec: &ClusterPolicySpec) -> Result<Reference, Problem> {
    image::VALIDATOR.with(&spec.validator.operand.image, "validator")
}

impl Context<'_> {
    /// A DaemonSet that selects `app=<name>`, and runs where the operand's gate is true.
    pub fn pods(&self, name: &str, account: &str, operand: &Operand) -> Pods {
        self.pods_selected_by(name, &[("app", name)], account, operand)
    }

    pub fn pods_selected_by(
        &self,
        name: &str,
        selector: &[(&str, &str)],
        account: &str,
        operand: &Operand,
    ) -> Pods {
        let common = &self.spec.daemonsets;
        let limit = non_empty(&common.rolling_update.max_unavailable)
            .map(|text| text.parse().map_or_else(|_| IntOrString::String(text.into()), IntOrString::Int));
        with_common(Pods::new(name, selector, account).on_nodes(self.gate, "true"), common, operand)
            .updated(common.update_strategy.unwrap_or_default(), limit)
            .pull_secrets(&self.validator.pull_secrets)
    }

    /// Gives one container of the pods every GPU of the node without requesting any.
    pub fn with_gpus(&self, mut pods: Pods, container: &str) -> Pods {
        pods.spec.runtime_class_name = runtime_class(self.spec, self.platform).map(Into::into);
        if uses_nri(self.spec, self.platform) {
            pods.annotations.extend([nri_annotation(container)]);
        }
        pods
    }

    /// A container of the validator's image.
    pub fn validation(&self, name: &str) -> Container {
        privileged(name, self.validator).run_as_root().resources(&self.spec.validator.operand.resources)
    }

    /// The init container that holds a pod back until containers can use the GPUs.
    pub fn await_toolkit(&self, validations: Volume) -> Container {
        self.validation("toolkit-validation")
            .command(script::command(&[script::AWAIT_FILE]))
            .args(["toolkit-ready"])
            .user_env(&self.spec.validator.toolkit.env)
            .mount(validations.host_to_container())
    }

    pub fn toolkit_dir(&self) -> &str {
        host::moved(&self.spec.toolkit.install_dir, CONTAINERD.toolkit_dir)
            .unwrap_or(self.platform.toolkit_dir)
    }

    /// For the operands that write CDI specifications.
    pub fn with_cdi(&self, container: Container) -> Container {
        let hook = host::join(self.toolkit_dir(), "toolkit/nvidia-cdi-hook");
        container.when(uses_cdi(self.spec), |container| {
            let installed =
                is_on(&self.spec.toolkit.operand) && !self.platform.provides.contains(&gate::TOOLKIT);
            container
                .env("CDI_ENABLED", "true")
                .env_if_set("NVIDIA_CDI_HOOK_PATH", installed.then_some(&hook))
        })
    }

    pub fn with_mig_strategy(&self, container: Container) -> Container {
        let strategy = self.spec.mig.strategy;
        container
            .env_if_set("MIG_STRATEGY", strategy.map(MigStrategy::as_str))
            .env_if_set("NVIDIA_MIG_MONITOR_DEVICES", (strategy != Some(MigStrategy::None)).then_some("all"))
    }
}

/// That the ConfigMap or Secret which `spec.<field>` names exists, and has `key`.
pub fn require_key(stack: &Stack, kind: Kind, name: &str, key: &str, field: &str) -> Result<(), Problem> {
    if stack.source(kind, name, field)?.keys.iter().any(|known| known == key) {
        return Ok(());
    }
    let message = format!("spec.{field}: {} {name} has no key {key}", kind.name());
    Err(Problem::missing(Key::new(kind, stack.namespace, name), Some(key), message))
}

pub fn gpu_toleration() -> Toleration {
    tolerating("nvidia.com/gpu", Some("NoSchedule"))
}

/// Applies the settings for every DaemonSet, and the operand's own for the pod as a whole.
pub fn with_common(mut pods: Pods, common: &DaemonSets, operand: &Operand) -> Pods {
    // NVIDIA's programs find each other's pods by these.
    let protected =
        |key: &str| pods.labels.contains_key(key) || key == "app" || key == "app.kubernetes.io/part-of";
    let mut labels = common.labels.clone();
    labels.retain(|key, _| !protected(key));
    pods.labels.extend(labels);
    pods.metadata.labels = Some(pods.labels.clone());
    pods.annotations.extend(common.annotations.clone());
    pods.metadata.annotations = Some(common.annotations.clone()).filter(|given| !given.is_empty());
    pods.spec.tolerations =
        Some(if common.tolerations.is_empty() { vec![gpu_toleration()] } else { common.tolerations.clone() });
    pods.spec.security_context =
        common.pod_security_context.clone().filter(|given| *given != Default::default());
    if let Some(class) = non_empty(&common.priority_class_name) {
        pods.spec.priority_class_name = Some(class.into());
    }
    if operand.host_network == Some(true) {
        pods.spec.host_network = Some(true);
        pods.spec.dns_policy = Some("ClusterFirstWithHostNet".into());
    }
    pods.pull_secrets(&operand.image.image_pull_secrets)
}

//! A small builder for operands' pods, so that each reads like a list of what it needs.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{DaemonSet, DaemonSetSpec, DaemonSetUpdateStrategy, RollingUpdateDaemonSet};
use k8s_openapi::api::core::v1::{
    self as core, ConfigMapVolumeSource, ContainerPort, EnvVar, EnvVarSource, ExecAction,
    HostPathVolumeSource, LocalObjectReference, ObjectFieldSelector, PodSpec, PodTemplateSpec,
    ResourceRequirements, SecretVolumeSource, Toleration, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::json;

use super::from_json;
use crate::api::common::UpdateStrategy;

/// A volume together with how one container mounts it.
#[derive(Clone, Debug)]
pub struct Volume {
    pub source: core::Volume,
    pub mount: VolumeMount,
}

impl Volume {
    fn new(name: &str, at: &str, source: core::Volume) -> Self {
        Self {
            source: core::Volume { name: name.into(), ..source },
            mount: VolumeMount { name: name.into(), mount_path: at.into(), ..Default::default() },
        }
    }

    /// A host path, mounted at the same path unless moved with [`Self::at`].
    pub fn host(name: &str, path: &str) -> Self {
        let host_path = Some(HostPathVolumeSource { path: path.into(), type_: None });
        Self::new(name, path, core::Volume { host_path, ..Default::default() })
    }

    /// A host directory that must be there.
    pub fn directory(name: &str, path: &str) -> Self {
        Self::host(name, path).of_type("Directory")
    }

    /// A host directory that is made if the node lacks it.
    pub fn created_directory(name: &str, path: &str) -> Self {
        Self::host(name, path).of_type("DirectoryOrCreate")
    }

    pub fn config_map(name: &str, config_map: &str, at: &str) -> Self {
        let config_map = Some(ConfigMapVolumeSource { name: config_map.into(), ..Default::default() });
        Self::new(name, at, core::Volume { config_map, ..Default::default() })
    }

    pub fn secret(name: &str, secret: &str, at: &str) -> Self {
        let secret = Some(SecretVolumeSource { secret_name: Some(secret.into()), ..Default::default() });
        Self::new(name, at, core::Volume { secret, ..Default::default() })
    }

    pub fn empty_dir(name: &str, at: &str) -> Self {
        Self::new(name, at, core::Volume { empty_dir: Some(Default::default()), ..Default::default() })
    }

    /// The host path's type, such as `CharDevice`.
    pub fn of_type(mut self, kind: &str) -> Self {
        if let Some(host_path) = &mut self.source.host_path {
            host_path.type_ = Some(kind.into());
        }
        self
    }

    pub fn at(mut self, path: &str) -> Self {
        self.mount.mount_path = path.into();
        self
    }

    pub fn sub_path(mut self, path: &str) -> Self {
        self.mount.sub_path = Some(path.into());
        self
    }

    pub fn read_only(mut self) -> Self {
        self.mount.read_only = Some(true);
        self
    }

    pub fn host_to_container(mut self) -> Self {
        self.mount.mount_propagation = Some("HostToContainer".into());
        self
    }

    pub fn bidirectional(mut self) -> Self {
        self.mount.mount_propagation = Some("Bidirectional".into());
        self
    }
}

/// A container and the volumes that it needs. Rarer settings are made on `spec`.
#[derive(Clone, Debug)]
pub struct Container {
    pub spec: core::Container,
    volumes: Vec<core::Volume>,
}

impl Container {
    pub fn new(name: &str, image: &str) -> Self {
        let spec = core::Container { name: name.into(), image: Some(image.into()), ..Default::default() };
        Self { spec, volumes: Vec::new() }
    }

    pub fn privileged(mut self) -> Self {
        self.spec.security_context.get_or_insert_default().privileged = Some(true);
        self
    }

    pub fn run_as_root(mut self) -> Self {
        self.spec.security_context.get_or_insert_default().run_as_user = Some(0);
        self
    }

    /// When it fails, the end of its log reaches the pod's status.
    pub fn telling_last_words(mut self) -> Self {
        self.spec.termination_message_policy = Some("FallbackToLogsOnError".into());
        self
    }

    pub fn command(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.spec.command = Some(words.into_iter().map(Into::into).collect());
        self
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.spec.args = non_empty(words.into_iter().map(Into::into).collect());
        self
    }

    /// Sets a variable, in place of any other of that name.
    pub fn env(self, name: &str, value: impl Into<String>) -> Self {
        let value = Some(value.into()).filter(|value| !value.is_empty());
        self.variable(EnvVar { name: name.into(), value, value_from: None })
    }

    /// Sets a variable from a field of the pod, such as `spec.nodeName`.
    pub fn env_from_field(self, name: &str, path: &str) -> Self {
        let field_ref = Some(ObjectFieldSelector { field_path: path.into(), api_version: None });
        let value_from = Some(EnvVarSource { field_ref, ..Default::default() });
        self.variable(EnvVar { name: name.into(), value: None, value_from })
    }

    pub fn variable(mut self, variable: EnvVar) -> Self {
        let env = self.spec.env.get_or_insert_default();
        match env.iter_mut().find(|known| known.name == variable.name) {
            Some(known) => *known = variable,
            None => env.push(variable),
        }
        self
    }

    /// Without empty lists, which the API server would not store, and without claims.
    pub fn resources(mut self, given: &Option<ResourceRequirements>) -> Self {
        if let Some(given) = given {
            let [requests, limits] =
                [&given.requests, &given.limits].map(|list| list.clone().filter(|list| !list.is_empty()));
            let resources = ResourceRequirements { requests, limits, claims: None };
            self.spec.resources = Some(resources).filter(|resources| *resources != Default::default());
        }
        self
    }

    pub fn port(mut self, name: &str, number: i32) -> Self {
        let (name, protocol) = (Some(name.into()), Some("TCP".into()));
        let port = ContainerPort { name, container_port: number, protocol, ..Default::default() };
        self.spec.ports.get_or_insert_default().push(port);
        self
    }

    /// Mounts a volume, in place of any other at that path.
    pub fn mount(mut self, volume: Volume) -> Self {
        let mounts = self.spec.volume_mounts.get_or_insert_default();
        mounts.retain(|known| known.mount_path != volume.mount.mount_path);
        mounts.push(volume.mount);
        self.volumes.push(volume.source);
        self
    }

    pub fn when(self, condition: bool, change: impl FnOnce(Self) -> Self) -> Self {
        if condition { change(self) } else { self }
    }
}

/// A DaemonSet under construction. Rarer settings are made on its fields.
#[derive(Clone, Debug)]
pub struct Pods {
    /// The DaemonSet's own metadata.
    pub metadata: ObjectMeta,
    /// Everything but the template.
    pub daemon_set: DaemonSetSpec,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub spec: PodSpec,
}

impl Pods {
    /// The pods get the selector's labels.
    pub fn new(name: &str, selector: &[(&str, &str)], account: &str) -> Self {
        let labels: BTreeMap<_, _> =
            selector.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        let selector = LabelSelector { match_labels: Some(labels.clone()), match_expressions: None };
        Self {
            metadata: ObjectMeta { name: Some(name.into()), ..Default::default() },
            daemon_set: DaemonSetSpec { selector, ..Default::default() },
            labels,
            annotations: BTreeMap::new(),
            spec: PodSpec {
                service_account_name: Some(account.into()),
                priority_class_name: Some("system-node-critical".into()),
                ..Default::default()
            },
        }
    }

    pub fn on_nodes(mut self, label: &str, value: &str) -> Self {
        self.spec.node_selector.get_or_insert_default().insert(label.into(), value.into());
        self
    }

    /// `max_unavailable` counts only for a rolling update.
    pub fn updated(mut self, strategy: UpdateStrategy, max_unavailable: Option<IntOrString>) -> Self {
        let max_unavailable = max_unavailable.filter(|_| strategy == UpdateStrategy::RollingUpdate);
        self.daemon_set.update_strategy = Some(DaemonSetUpdateStrategy {
            type_: Some(strategy.as_str().into()),
            rolling_update: max_unavailable
                .map(|limit| RollingUpdateDaemonSet { max_unavailable: Some(limit), max_surge: None }),
        });
        self
    }

    pub fn init(mut self, container: Container) -> Self {
        self.add_volumes(container.volumes);
        self.spec.init_containers.get_or_insert_default().push(container.spec);
        self
    }

    pub fn container(mut self, container: Container) -> Self {
        self.add_volumes(container.volumes);
        self.spec.containers.push(container.spec);
        self
    }

    pub fn pull_secrets(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for name in names {
            let secret = LocalObjectReference { name: name.into() };
            if !secret.name.is_empty()
                && !self.spec.image_pull_secrets.iter().flatten().any(|known| *known == secret)
            {
                self.spec.image_pull_secrets.get_or_insert_default().push(secret);
            }
        }
        self
    }

    pub fn when(self, condition: bool, change: impl FnOnce(Self) -> Self) -> Self {
        if condition { change(self) } else { self }
    }

    pub fn build(self) -> DaemonSet {
        let annotations = Some(self.annotations).filter(|annotations| !annotations.is_empty());
        let metadata = Some(ObjectMeta { labels: Some(self.labels), annotations, ..Default::default() });
        let template = PodTemplateSpec { metadata, spec: Some(self.spec) };
        DaemonSet {
            metadata: self.metadata,
            spec: Some(DaemonSetSpec { template, ..self.daemon_set }),
            status: None,
        }
    }

    /// Containers share a volume by giving it the same name.
    fn add_volumes(&mut self, volumes: Vec<core::Volume>) {
        for volume in volumes {
            let known = self.spec.volumes.get_or_insert_default();
            if !known.iter().any(|known| known.name == volume.name) {
                known.push(volume);
            }
        }
    }
}

/// Keeps the pods off a node until any other pod with one of these values of the label has left it.
pub fn alone_on_node(mut pods: Pods, key: &str, values: &[&str]) -> Pods {
    let others = json!({"matchExpressions": [{"key": key, "operator": "In", "values": values}]});
    let term = json!({"labelSelector": others, "topologyKey": "kubernetes.io/hostname"});
    pods.spec.affinity =
        from_json(&json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}));
    pods
}

/// Tolerates the taints with this key: those with one effect, or all.
pub fn tolerating(key: &str, effect: Option<&str>) -> Toleration {
    Toleration {
        key: Some(key.into()),
        operator: Some("Exists".into()),
        effect: effect.map(Into::into),
        ..Default::default()
    }
}

pub fn exec(command: impl IntoIterator<Item = impl Into<String>>) -> Option<ExecAction> {
    Some(ExecAction { command: Some(command.into_iter().map(Into::into).collect()) })
}

/// `None` for an empty list, which the API server would not store.
pub fn non_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    Some(items).filter(|items| !items.is_empty())
}

/// Text for a command, argument or variable, in which the kubelet would expand `$(NAME)`.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

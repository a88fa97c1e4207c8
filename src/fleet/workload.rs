//! Users' pods on one node. They are listed when a rollout asks, and never cached for the fleet.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Taint, Toleration};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::pod::{ContainerStatus, Variable};
use super::{Labels, Meta, Node, PodPhase, TASK, tolerates};

/// Labels or annotations that name the multi-node job a pod is part of, most telling first.
const GANG_KEYS: [&str; 8] = [
    "kueue.x-k8s.io/pod-group-name",
    "jobset.sigs.k8s.io/jobset-name",
    "training.kubeflow.org/job-name",
    "ray.io/cluster",
    "leaderworkerset.sigs.k8s.io/group-key",
    "scheduling.x-k8s.io/pod-group",
    "scheduling.k8s.io/group-name",
    "pod-group-name",
];

/// How to tell that a pod uses one vendor's GPUs.
#[derive(Debug)]
pub struct GpuSigns {
    pub resource_prefixes: &'static [&'static str],
    pub dra_driver: &'static str,
    pub device_prefixes: &'static [&'static str],
    /// The variable through which the container runtime hands out GPUs with no request.
    pub visible_devices_env: Option<&'static str>,
    /// A node label that the driver's own pod switches off before it unloads anything.
    pub client_gate: Option<&'static str>,
}

impl GpuSigns {
    /// The amount of each GPU resource that the node offers. One that it used to offer is there as 0.
    pub fn offered_by<'n>(&self, node: &'n Node) -> impl Iterator<Item = &'n str> {
        let is_gpu =
            |resource: &str| self.resource_prefixes.iter().any(|prefix| resource.starts_with(prefix));
        node.allocatable.iter().filter(move |(resource, _)| is_gpu(resource)).map(|(_, amount)| amount)
    }
}

/// The unfinished pods of one node, from a consistent list.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub asked_at: Timestamp,
    /// The node's version when it was asked for.
    pub node_version: u64,
    /// When the first survey of that version was.
    pub first_asked_at: Timestamp,
    /// When a GPU pod that no taint keeps away was first seen to have gone.
    pub vacated_at: Option<Timestamp>,
    pub resource_version: String,
    /// Surveys in a row of this version of the node, for backing off.
    pub repeats: u32,
    /// Pods that show no sign of using a GPU are listed too.
    pub with_bystanders: bool,
    /// A watch will mark this survey outdated once the pods that it waits for are gone.
    pub awaited: bool,
    pub outdated: bool,
    pub pods: Vec<Workload>,
}

#[derive(Clone, Debug, Default)]
pub struct Workload {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub created: Timestamp,
    pub labels: Labels,
    pub controller: Controller,
    pub uses_gpu: bool,
    /// Asks for a GPU of whatever make, which a reboot would take from it.
    pub asks_for_any_gpu: bool,
    /// The kubelet may be pulling an image for it.
    pub is_starting: bool,
    /// Runs to completion or asks not to be disturbed.
    pub is_job: bool,
    /// Shared by the pods of one job.
    pub gang: Option<String>,
    pub has_empty_dir: bool,
    pub tolerations: Vec<Toleration>,
    pub selects_client_gate: bool,
    /// When a terminating pod's grace period ends.
    pub gone_by: Option<Timestamp>,
    pub eviction: Eviction,
    /// The API server's last reason for refusing the eviction.
    pub refusal: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Controller {
    #[default]
    None,
    /// A static pod, which no eviction removes.
    Kubelet,
    DaemonSet(String),
    /// A test pod started by us or by an operand.
    Operator,
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Eviction {
    #[default]
    Untried,
    /// A dry run passed.
    Allowed,
    Refused,
    Accepted,
}

impl Workload {
    pub fn is_of_daemon_set(&self) -> bool {
        matches!(self.controller, Controller::DaemonSet(_))
    }

    /// Whether its controller could give its GPU to the next pod, whatever the node is tainted with.
    pub fn cannot_be_kept_away(&self) -> bool {
        let any_taint = Taint { effect: "NoSchedule".into(), ..Taint::default() };
        (self.uses_gpu || self.asks_for_any_gpu)
            && self.controller == Controller::Other
            && tolerates(&self.tolerations, &any_taint)
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

/// A pod as the API server sends it.
#[derive(Deserialize)]
pub struct RawWorkload {
    pub metadata: Meta,
    spec: RawSpec,
    #[serde(default)]
    status: RawStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawSpec {
    node_name: String,
    restart_policy: Option<String>,
    init_containers: Vec<RawContainer>,
    containers: Vec<RawContainer>,
    volumes: Vec<RawVolume>,
    tolerations: Vec<Toleration>,
    node_selector: BTreeMap<String, String>,
    resource_claims: Vec<RawClaim>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawContainer {
    env: Vec<Variable>,
    resources: RawResources,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawResources {
    requests: BTreeMap<String, String>,
    limits: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawVolume {
    host_path: BTreeMap<String, String>,
    empty_dir: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawClaim {
    resource_claim_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawStatus {
    phase: PodPhase,
    resource_claim_statuses: Vec<RawClaim>,
    init_container_statuses: Vec<ContainerStatus>,
    container_statuses: Vec<ContainerStatus>,
}

impl RawWorkload {
    pub fn node(&self) -> &str {
        &self.spec.node_name
    }

    pub fn is_finished(&self) -> bool {
        self.status.phase != PodPhase::Unfinished
    }

    /// The ResourceClaims that the pod holds. Only they tell whose devices those are.
    pub fn claims(&self) -> impl Iterator<Item = &str> {
        let claims = self.spec.resource_claims.iter().chain(&self.status.resource_claim_statuses);
        claims.filter_map(|claim| claim.resource_claim_name.as_deref())
    }

    pub fn classify(self, signs: &GpuSigns, claims_gpu: bool) -> Workload {
        let uses_gpu = claims_gpu || self.shows(signs);
        let asks_for_any_gpu =
            self.asks_for(|resource| resource.contains("gpu") || resource.contains("/mig-"));
        let is_starting = self.is_starting();
        let Self { metadata, spec, .. } = self;
        let marked =
            |key: &str| metadata.labels.get(key).or(metadata.annotations.get(key).map(String::as_str));
        let controller = match metadata.controller() {
            _ if metadata.annotations.contains_key("kubernetes.io/config.mirror") => Controller::Kubelet,
            _ if metadata.labels.has(TASK) => Controller::Operator,
            Some(owner) if owner.kind == "DaemonSet" => Controller::DaemonSet(owner.name.clone()),
            Some(owner) if owner.is_policy() => Controller::Operator,
            Some(_) => Controller::Other,
            None => Controller::None,
        };
        let of_daemon_set = matches!(controller, Controller::DaemonSet(_));
        let is_job = spec.restart_policy.is_some_and(|policy| policy != "Always")
            || marked("kueue.x-k8s.io/managed").or(marked("kueue.x-k8s.io/queue-name")).is_some()
            || marked("karpenter.sh/do-not-disrupt").is_some_and(|value| value != "false")
            || marked("cluster-autoscaler.kubernetes.io/safe-to-evict") == Some("false");
        let gang =
            (GANG_KEYS.iter().find_map(|key| Some(format!("{}/{key}={}", metadata.namespace, marked(key)?))))
                .or_else(|| metadata.controller().filter(|_| is_job).map(|owner| owner.uid.clone()));
        Workload {
            controller,
            uses_gpu,
            asks_for_any_gpu,
            is_starting,
            // A DaemonSet's pod never ends, whatever it is marked with.
            is_job: is_job && !of_daemon_set,
            gang,
            has_empty_dir: spec.volumes.iter().any(|volume| volume.empty_dir.is_some()),
            tolerations: spec.tolerations,
            created: metadata.creation_timestamp.unwrap_or_default(),
            selects_client_gate: signs.client_gate.is_some_and(|gate| spec.node_selector.contains_key(gate)),
            gone_by: metadata.deletion_timestamp,
            namespace: metadata.namespace,
            name: metadata.name,
            uid: metadata.uid,
            labels: metadata.labels,
            eviction: Eviction::Untried,
            refusal: None,
        }
    }

    fn containers(&self) -> impl Iterator<Item = &RawContainer> {
        self.spec.init_containers.iter().chain(&self.spec.containers)
    }

    fn asks_for(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let mut amounts = self
            .containers()
            .flat_map(|RawContainer { resources, .. }| resources.limits.iter().chain(&resources.requests));
        amounts.any(|(resource, amount)| amount != "0" && is_wanted(resource))
    }

    fn shows(&self, signs: &GpuSigns) -> bool {
        let has_prefix =
            |text: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
        let reveals_gpus = |variable: &Variable| {
            Some(variable.name.as_str()) == signs.visible_devices_env
                && !["", "void", "none"].contains(&variable.value.as_str())
        };
        let mut host_paths = self.spec.volumes.iter().filter_map(|volume| volume.host_path.get("path"));
        self.asks_for(|resource| has_prefix(resource, signs.resource_prefixes))
            || self.containers().flat_map(|container| &container.env).any(reveals_gpus)
            || host_paths.any(|path| has_prefix(path, signs.device_prefixes))
    }

    /// Containers also wait, with no pull, while an init container is at work.
    fn is_starting(&self) -> bool {
        let (init, regular) = (&self.status.init_container_statuses, &self.status.container_statuses);
        init.iter().all(|container| container.ready || container.is_starting())
            && init.iter().chain(regular).any(ContainerStatus::is_starting)
    }
}

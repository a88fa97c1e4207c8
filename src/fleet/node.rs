//! The record of a Node.

use std::collections::BTreeMap;

use internment::ArcIntern;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Taint, Toleration};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::discovery::{AGENT_RECORD, NFD_REPORT};
use super::{FIELD_MANAGER, Labels, Meta, Seen};

/// Other annotations may change with every heartbeat, and would each cause a pass.
const ANNOTATION_PREFIXES: [&str; 6] = [
    "gpu-operator.dev/",
    "nvidia.com/",
    "operator.amd.com/",
    NFD_REPORT,
    "cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/do-not-disrupt",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub uid: Box<str>,
    pub created: Timestamp,
    pub labels: Labels,
    /// Only those under [`ANNOTATION_PREFIXES`].
    pub annotations: Labels,
    pub taints: Vec<Taint>,
    pub cordon: Cordon,
    pub ready: bool,
    /// The status of each other condition that is not False.
    pub conditions: Labels,
    /// Extended resources only, such as `nvidia.com/gpu`.
    pub allocatable: Labels,
    pub boot_id: Box<str>,
    pub system: ArcIntern<System>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Cordon {
    #[default]
    None,
    /// No other field manager has set it.
    Ours,
    Foreign,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct System {
    pub architecture: String,
    pub container_runtime_version: String,
    pub kernel_version: String,
    pub kubelet_version: String,
    pub os_image: String,
}

/// Kubernetes' rule for whether any of the tolerations covers a taint.
pub fn tolerates(tolerations: &[Toleration], taint: &Taint) -> bool {
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    tolerations.iter().any(|toleration| {
        let (key, effect) = (text(&toleration.key), text(&toleration.effect));
        (effect.is_empty() || effect == taint.effect)
            && (key.is_empty() || key == taint.key)
            && (text(&toleration.operator) == "Exists" || text(&toleration.value) == text(&taint.value))
    })
}

impl Node {
    /// A taint that keeps a DaemonSet with these tolerations from starting a pod here.
    pub fn taint_against(&self, tolerations: &[Toleration]) -> Option<&Taint> {
        // The DaemonSet controller adds tolerations for these.
        const ALWAYS_TOLERATED: [&str; 6] =
            ["not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"];
        self.taints.iter().find(|taint| {
            let built_in = taint.key.strip_prefix("node.kubernetes.io/");
            taint.effect != "PreferNoSchedule"
                && !built_in.is_some_and(|name| ALWAYS_TOLERATED.contains(&name))
                && !tolerates(tolerations, taint)
        })
    }
}

#[derive(Deserialize)]
struct Raw {
    metadata: Meta<RawManager>,
    #[serde(default)]
    spec: RawSpec,
    #[serde(default)]
    status: RawStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawManager {
    manager: String,
    #[serde(rename = "fieldsV1")]
    fields: RawFields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawFields {
    #[serde(rename = "f:spec")]
    spec: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawSpec {
    unschedulable: bool,
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawStatus {
    allocatable: BTreeMap<String, String>,
    conditions: Vec<RawCondition>,
    node_info: RawInfo,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct RawCondition {
    pub r#type: String,
    pub status: String,
    pub message: String,
}

impl RawCondition {
    pub fn is(&self, kind: &str, status: &str) -> bool {
        self.r#type == kind && self.status == status
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawInfo {
    #[serde(rename = "bootID")]
    boot_id: String,
    #[serde(flatten)]
    system: System,
}

impl<'de> Deserialize<'de> for Seen<Node> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Raw { mut metadata, spec, mut status } = Raw::deserialize(deserializer)?;
        metadata
            .annotations
            .retain(|key, _| ANNOTATION_PREFIXES.iter().any(|prefix| key.starts_with(prefix)));
        // Large, and different on each node.
        metadata.annotations.remove(AGENT_RECORD);
        status.allocatable.retain(|resource, _| resource.contains('/'));
        let set_by_another = |entry: &RawManager| {
            entry.manager != FIELD_MANAGER && entry.fields.spec.contains_key("f:unschedulable")
        };
        let raised = status.conditions.iter().filter(|it| it.r#type != "Ready" && it.status != "False");
        let raised: BTreeMap<_, _> = raised.map(|it| (it.r#type.clone(), it.status.clone())).collect();
        let node = Node {
            uid: metadata.uid.as_str().into(),
            created: metadata.creation_timestamp.unwrap_or_default(),
            labels: metadata.labels.clone(),
            annotations: std::mem::take(&mut metadata.annotations).into(),
            taints: spec.taints,
            cordon: match spec.unschedulable {
                false => Cordon::None,
                true if metadata.managed_fields.iter().any(set_by_another) => Cordon::Foreign,
                true => Cordon::Ours,
            },
            ready: status.conditions.iter().any(|condition| condition.is("Ready", "True")),
            conditions: raised.into(),
            allocatable: status.allocatable.into(),
            boot_id: status.node_info.boot_id.into(),
            system: ArcIntern::new(status.node_info.system),
        };
        Ok(metadata.seen(node))
    }
}

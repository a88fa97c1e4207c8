//! The record of an operand's pod, or of one of our own short-lived pods.

use internment::ArcIntern;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::node::RawCondition;
use super::{Meta, Name, Seen, digest};

/// Annotation on a driver's DaemonSet and pods: the revision that they install.
pub const REVISION: &str = "gpu-operator.dev/revision";
/// Annotation on other operands' pods: a hash of their template and of the configuration it mounts.
pub const TEMPLATE: &str = "gpu-operator.dev/template";
/// Label on the pods that a rollout runs itself. The value is the vendor.
pub const TASK: &str = "gpu-operator.dev/task";

const MESSAGE_LIMIT: usize = 300;
const LAST_WORDS_LIMIT: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodKey {
    pub node: Name,
    pub uid: Box<str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub name: Box<str>,
    pub origin: ArcIntern<Origin>,
    pub created: Timestamp,
    pub phase: PodPhase,
    pub ready: bool,
    pub terminating: bool,
    /// The most restarts of any regular container.
    pub restarts: u32,
    /// The most restarts of any init container that has yet to succeed.
    pub init_restarts: u32,
    /// Every regular container has started or ended, so its image is on the node.
    pub pulled: bool,
    pub pull_failed: bool,
    /// Why the pod is not ready, where the kubelet or scheduler has said.
    pub trouble: Option<Box<str>>,
    /// Kept for our own short-lived pods only.
    pub ending: Option<Box<Ending>>,
}

/// How a pod's container ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Ending {
    pub at: Timestamp,
    /// The end of its termination message.
    pub last_words: String,
}

/// What the pods of one template share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    pub namespace: String,
    pub daemon_set: Option<String>,
    /// The value of [`REVISION`] or [`TEMPLATE`], or else a [`fingerprint`].
    pub hash: String,
    /// The value of [`TASK`].
    pub task: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum PodPhase {
    Succeeded,
    Failed,
    #[default]
    #[serde(other)]
    Unfinished,
}

impl Origin {
    pub fn is(&self, namespace: &str, daemon_set: &str) -> bool {
        self.daemon_set.as_deref() == Some(daemon_set) && self.namespace == namespace
    }
}

impl Pod {
    pub fn belongs_to(&self, namespace: &str, daemon_set: &str) -> bool {
        self.origin.is(namespace, daemon_set)
    }

    /// The pod's name and state, for a message.
    pub fn describe(&self) -> String {
        format!("pod {}: {}", self.name, self.trouble.as_deref().unwrap_or("not ready"))
    }

    /// The same, with the last words of one of our short-lived pods.
    pub fn tell(&self) -> String {
        let words = self.ending.as_ref().map_or("", |ending| &ending.last_words);
        format!("{}. {words}", self.describe()).trim_end().into()
    }
}

/// Somebody else's message, cut to what status can carry.
pub(super) fn shortened(message: &str) -> &str {
    &message[..message.floor_char_boundary(MESSAGE_LIMIT)]
}

#[derive(Deserialize)]
struct Raw {
    metadata: Meta,
    #[serde(default)]
    spec: RawSpec,
    #[serde(default)]
    status: RawStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawSpec {
    node_name: Option<String>,
    affinity: Value,
    containers: Vec<ContainerSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ContainerSpec {
    image: String,
    env: Vec<Variable>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Variable {
    pub name: String,
    pub value: String,
}

/// Tells apart the drivers that a vendor's pods install: by the image's tag, as a webhook may have
/// changed the registry, and by the digest of the configuration.
pub fn fingerprint(containers: &[ContainerSpec]) -> String {
    let Some(ContainerSpec { image, env }) = containers.first() else { return String::new() };
    let configuration = env.iter().find(|variable| variable.name.ends_with("_CONFIG_DIGEST"));
    digest(&(image.rsplit(':').next(), configuration.map(|variable| &variable.value)))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawStatus {
    phase: PodPhase,
    message: Option<String>,
    conditions: Vec<RawCondition>,
    init_container_statuses: Vec<ContainerStatus>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ContainerStatus {
    name: String,
    image: String,
    pub ready: bool,
    restart_count: u32,
    state: RawState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawState {
    waiting: Option<RawDetail>,
    running: Option<RawDetail>,
    terminated: Option<RawDetail>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawDetail {
    reason: String,
    message: String,
    exit_code: i32,
    finished_at: Option<Timestamp>,
}

impl ContainerStatus {
    pub fn is_starting(&self) -> bool {
        let reason = self.state.waiting.as_ref().map(|waiting| waiting.reason.as_str());
        matches!(reason, Some("ContainerCreating" | "PodInitializing"))
    }

    fn ending(&self) -> Option<Ending> {
        let RawDetail { message, finished_at, .. } = self.state.terminated.as_ref()?;
        let tail = &message[message.ceil_char_boundary(message.len().saturating_sub(LAST_WORDS_LIMIT))..];
        Some(Ending { at: finished_at.unwrap_or_default(), last_words: tail.trim().into() })
    }

    fn pull_failed(&self) -> bool {
        const REASONS: [&str; 5] = [
            "ErrImagePull",
            "ImagePullBackOff",
            "InvalidImageName",
            "ErrImageNeverPull",
            "RegistryUnavailable",
        ];
        self.state.waiting.as_ref().is_some_and(|waiting| REASONS.contains(&waiting.reason.as_str()))
    }

    /// Worded to stay the same while the kubelet cycles through its back-off states.
    fn trouble(&self) -> Option<String> {
        let name = &self.name;
        let waiting = self.state.waiting.as_ref();
        let exit_code = self.state.terminated.as_ref().map_or(0, |ended| ended.exit_code);
        if self.ready {
            None
        } else if self.pull_failed() {
            Some(format!("image {} cannot be pulled", self.image))
        } else if self.restart_count >= 3
            || waiting.is_some_and(|waiting| waiting.reason == "CrashLoopBackOff")
        {
            Some(format!("container {name} keeps restarting (CrashLoopBackOff)"))
        } else if exit_code != 0 {
            Some(format!("container {name} exited with code {exit_code}"))
        } else {
            let waiting = waiting.filter(|waiting| !waiting.message.is_empty())?;
            Some(format!("container {name}: {}: {}", waiting.reason, waiting.message))
        }
    }
}

/// `None` for a pod that is neither a DaemonSet's nor ours.
impl<'de> Deserialize<'de> for Seen<(PodKey, Option<Pod>)> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Raw::deserialize(deserializer)?;
        Ok(raw.metadata.seen(raw.record()))
    }
}

impl Raw {
    fn record(&self) -> (PodKey, Option<Pod>) {
        // Until it is bound, a DaemonSet's pod names its node here.
        const TARGET: &str = "/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution\
                              /nodeSelectorTerms/0/matchFields/0/values/0";
        let Self { metadata, spec, status } = self;
        let node = spec.node_name.as_deref().or_else(|| spec.affinity.pointer(TARGET)?.as_str());
        let key = PodKey { node: node.unwrap_or_default().into(), uid: metadata.uid.as_str().into() };
        let hash = metadata.annotations.get(REVISION).or(metadata.annotations.get(TEMPLATE));
        let origin = Origin {
            namespace: metadata.namespace.clone(),
            daemon_set: metadata
                .controller()
                .filter(|owner| owner.kind == "DaemonSet")
                .map(|owner| owner.name.clone()),
            hash: hash.cloned().unwrap_or_else(|| fingerprint(&spec.containers)),
            task: metadata.labels.get(TASK).map(str::to_owned),
        };
        if origin.daemon_set.is_none() && origin.task.is_none() {
            return (key, None);
        }
        let (init, regular) = (&status.init_container_statuses, &status.container_statuses);
        let condition = |kind, value| status.conditions.iter().find(|condition| condition.is(kind, value));
        let terminating = metadata.deletion_timestamp.is_some();
        let trouble = (init.iter().chain(regular).find_map(ContainerStatus::trouble))
            .or_else(|| Some(condition("PodScheduled", "False")?.message.clone()))
            .or_else(|| status.message.clone());
        let started = |container: &ContainerStatus| {
            container.state.running.is_some() || container.state.terminated.is_some()
        };
        let pod = Pod {
            name: metadata.name.as_str().into(),
            ending: origin.task.as_ref().and(regular.first()).and_then(ContainerStatus::ending).map(Box::new),
            origin: ArcIntern::new(origin),
            created: metadata.creation_timestamp.unwrap_or_default(),
            phase: status.phase,
            ready: !terminating && condition("Ready", "True").is_some(),
            terminating,
            restarts: regular.iter().map(|container| container.restart_count).max().unwrap_or(0),
            init_restarts: init
                .iter()
                .filter(|init| !init.ready)
                .map(|init| init.restart_count)
                .max()
                .unwrap_or(0),
            pulled: !regular.is_empty() && regular.iter().all(started),
            pull_failed: init.iter().chain(regular).any(ContainerStatus::pull_failed),
            trouble: trouble.map(|text| shortened(&text).into()),
        };
        (key, Some(pod))
    }
}

//! A fleet held in memory, to which the vendor's node patches are written back.

use std::collections::BTreeMap;

use gpu_operator::fleet::{
    Cordon, Fleet, Key, Kind, Labels, Node, Object, PodKey, Policy, Seen, Source, Spec,
};
use gpu_operator::nvidia::VENDOR;
use gpu_operator::stack::{Driver, NodePatch, Site, Stack, Stacks, Wish, from_json};
use jiff::Timestamp;
use serde_json::{Value, json};

pub use crate::field_table::{merged, yaml};

pub const NAMESPACE: &str = "gpus";
pub const NODE: &str = "gpu-1";
pub const PCI: &str = "feature.node.kubernetes.io/pci-10de.present";
pub const OS_ID: &str = "feature.node.kubernetes.io/system-os_release.ID";
pub const OS_VERSION: &str = "feature.node.kubernetes.io/system-os_release.VERSION_ID";
pub const KERNEL: &str = "feature.node.kubernetes.io/kernel-version.full";
pub const PIN: &str = "gpu-operator.dev/nvidia-driver";

pub const DRIVER: &str = "nvidia-driver-daemonset";
pub const TOOLKIT: &str = "nvidia-container-toolkit-daemonset";
pub const PLUGIN: &str = "nvidia-device-plugin-daemonset";
pub const VALIDATOR: &str = "nvidia-operator-validator";

/// Every operand that can run beside the others.
pub const EVERYTHING: &str = "
gds: {enabled: true}
gdrcopy: {enabled: true}
nodeStatusExporter: {enabled: true}
sandboxWorkloads: {enabled: true, mode: kata}
vgpuManager: {enabled: true, repository: own.example, version: '1.0'}
vgpuDeviceManager: {enabled: true}
vfioManager: {enabled: true}
sandboxDevicePlugin: {enabled: true}
kataSandboxDevicePlugin: {enabled: true}
kataManager: {enabled: true}
ccManager: {enabled: true}";

#[derive(Default)]
pub struct World {
    pub fleet: Fleet,
    version: u64,
}

impl World {
    /// One ClusterPolicy and one Ubuntu node with containerd.
    pub fn with(spec: &str) -> Self {
        let mut world = Self::default();
        world.gpu_node(NODE, "{}");
        world.policy(spec);
        world
    }

    pub fn policy(&mut self, spec: &str) {
        self.put(Kind::ClusterPolicy, "cluster-policy", yaml(spec));
    }

    pub fn nvidia_driver(&mut self, name: &str, spec: &str) {
        self.put(Kind::NvidiaDriver, name, yaml(spec));
    }

    /// Creates a policy, younger than all before it, or replaces its spec.
    pub fn put(&mut self, kind: Kind, name: &str, spec: Value) {
        let (key, version) = (Key::new(kind, "", name), self.next_version());
        let now = Timestamp::from_second(version.cast_signed()).unwrap();
        let created = self.fleet.policies.get(&key).map_or(now, |known| known.created);
        let policy = Policy { uid: format!("uid-{name}"), created, spec: Spec(spec), ..Default::default() };
        self.fleet.policies.observe(key, version, policy, Source::Watch);
    }

    pub fn delete(&mut self, kind: Kind, name: &str) {
        assert!(self.fleet.policies.observe_deletion(&Key::new(kind, "", name), 0));
    }

    /// Creates or changes a ConfigMap or Secret.
    pub fn source(&mut self, kind: Kind, name: &str, keys: &[&str]) {
        let data: BTreeMap<_, _> = keys.iter().map(|key| (key, self.version.to_string())).collect();
        self.store(kind, json!({"metadata": {"name": name, "namespace": NAMESPACE}, "data": data}));
    }

    pub fn store(&mut self, kind: Kind, body: Value) {
        let (seen, version) = (serde_json::from_value::<Seen<Object>>(body).unwrap(), self.next_version());
        self.fleet.objects.observe(
            Key::new(kind, &seen.namespace, &seen.name),
            version,
            seen.record,
            Source::Watch,
        );
    }

    /// `info` is laid over the kubelet's `nodeInfo`.
    pub fn gpu_node(&mut self, name: &str, info: &str) {
        let labels = json!({PCI: "true", OS_ID: "ubuntu", OS_VERSION: "22.04", KERNEL: "5.15.0-119-generic"});
        let info = merged(json!({"containerRuntimeVersion": "containerd://2.1.4"}), yaml(info));
        let node = json!({"metadata": {"name": name, "labels": labels}, "status": {"nodeInfo": info}});
        self.edit(name, |known| *known = serde_json::from_value::<Seen<Node>>(node).unwrap().record);
    }

    /// Adds labels to a node, which is created if need be.
    pub fn label(&mut self, name: &str, labels: &[(&str, &str)]) {
        self.edit(name, |node| {
            labels.iter().for_each(|(key, value)| set(&mut node.labels, key, Some(value)))
        });
    }

    pub fn unlabel(&mut self, name: &str, keys: &[&str]) {
        self.edit(name, |node| keys.iter().for_each(|key| set(&mut node.labels, key, None)));
    }

    pub fn annotate(&mut self, name: &str, key: &str, value: &str) {
        self.edit(name, |node| set(&mut node.annotations, key, Some(value)));
    }

    pub fn site(&self) -> Site<'_> {
        Site {
            fleet: &self.fleet,
            namespace: NAMESPACE,
            operator_image: "gpu-operator:test",
            startup_taint: "starting",
            proxy: &[],
        }
    }

    pub fn stacks(&self) -> Stacks<'_> {
        (VENDOR.stacks)(self.site())
    }

    pub fn stack(&self, name: &str) -> Stack<'_> {
        self.stacks().stacks.into_iter().find(|stack| stack.key.name == name).unwrap()
    }

    pub fn problems(&self) -> Vec<String> {
        self.stacks()
            .stacks
            .into_iter()
            .flat_map(|stack| stack.problems)
            .map(|problem| problem.message)
            .collect()
    }

    /// Every object, with each driver under its family's name.
    pub fn objects(&self) -> BTreeMap<Key, Value> {
        let mut objects = BTreeMap::new();
        for stack in self.stacks().stacks {
            objects.extend(stack.objects);
            let key = |driver: &Driver| Key::new(Kind::DaemonSet, NAMESPACE, &driver.identity.family);
            objects.extend(stack.drivers.into_iter().map(|driver| (key(&driver), driver.body)));
        }
        objects
    }

    pub fn names(&self, kind: Kind) -> Vec<String> {
        self.objects().into_keys().filter(|key| key.kind == kind).map(|key| key.name).collect()
    }

    pub fn object(&self, kind: Kind, name: &str) -> Value {
        let found = self.objects().into_iter().find(|(key, _)| key.kind == kind && key.name == name);
        found.unwrap_or_else(|| panic!("no {kind:?} {name}: {:?}", self.problems())).1
    }

    pub fn pod(&self, daemon_set: &str) -> Value {
        self.object(Kind::DaemonSet, daemon_set)["spec"]["template"]["spec"].take()
    }

    /// The first container of a DaemonSet's pods.
    pub fn main(&self, daemon_set: &str) -> Value {
        self.pod(daemon_set)["containers"][0].take()
    }

    /// The driver that a node should have, or `hold` or `none`.
    pub fn wish(&self, node: &str) -> String {
        self.driver(node)
            .map_or_else(|wish| format!("{wish:?}").to_lowercase(), |driver| driver.identity.image)
    }

    pub fn driver(&self, node: &str) -> Result<Driver, Wish> {
        let stacks = self.stacks().stacks;
        let mut wishes = stacks.iter().filter_map(|stack| Some((stack, stack.nodes.get(node)?.driver)));
        let found = wishes.find(|(_, wish)| *wish != Wish::None);
        assert!(wishes.all(|(_, wish)| wish == Wish::None), "two policies want a say in {node}'s driver");
        match found {
            Some((stack, Wish::Driver(index))) => Ok(stack.drivers[index].clone()),
            other => Err(other.map_or(Wish::None, |(_, wish)| wish)),
        }
    }

    pub fn revision(&self) -> String {
        self.driver(NODE).unwrap_or_else(|_| panic!("{:?}", self.problems())).identity.revision
    }

    /// Writes the node patches. One write for each node must be enough.
    pub fn settle(&mut self) {
        for (name, patch) in self.stacks().patches {
            self.write(&name, &patch);
        }
        assert_eq!(self.stacks().patches, BTreeMap::new());
    }

    pub fn write(&mut self, name: &str, patch: &NodePatch) {
        self.edit(name, |node| {
            node.cordon =
                patch.unschedulable.map_or(node.cordon, |is| if is { Cordon::Ours } else { Cordon::None });
            patch.taints.iter().for_each(|taints| node.taints.clone_from(taints));
            patch.labels.iter().for_each(|(key, value)| set(&mut node.labels, key, value.as_deref()));
            patch
                .annotations
                .iter()
                .for_each(|(key, value)| set(&mut node.annotations, key, value.as_deref()));
        });
    }

    /// A node's labels and annotations, once settled.
    pub fn marks(&mut self, node: &str) -> Value {
        self.settle();
        let node = self.fleet.nodes.get(node).unwrap();
        json!(node.labels.iter().chain(node.annotations.iter()).collect::<BTreeMap<_, _>>())
    }

    /// The gates on a node, once settled: those that are true by name, the others with their value.
    pub fn gates(&mut self, node: &str) -> String {
        let marks: BTreeMap<String, String> = from_json(&self.marks(node));
        let gates = marks.iter().filter_map(|(key, value)| {
            let gate = key.strip_prefix("nvidia.com/gpu.deploy.")?;
            Some(if value == "true" { gate.to_owned() } else { format!("{gate}={value}") })
        });
        gates.collect::<Vec<_>>().join(" ")
    }

    /// The DaemonSets that select a node, once settled. Pins are not looked at.
    pub fn running_on(&mut self, node: &str) -> Vec<String> {
        self.settle();
        let labels = &self.fleet.nodes.get(node).unwrap().labels;
        let selects =
            |body: &Value| labels.matches(&from_json(&body["spec"]["template"]["spec"]["nodeSelector"]));
        let daemon_sets = self.objects().into_iter().filter(|(key, _)| key.kind == Kind::DaemonSet);
        daemon_sets.filter(|(_, body)| selects(body)).map(|(key, _)| key.name).collect()
    }

    pub fn edit(&mut self, name: &str, change: impl FnOnce(&mut Node)) {
        let mut node = self.fleet.nodes.get(name).cloned().unwrap_or_default();
        change(&mut node);
        let version = self.next_version();
        self.fleet.nodes.observe(name.into(), version, node, Source::Watch);
    }

    /// Gives a node a pod of a DaemonSet, and returns what takes it away again.
    pub fn run_pod(&mut self, node: &str, daemon_set: &str, ready: bool) -> PodKey {
        let owner = json!({"kind": "DaemonSet", "name": daemon_set, "uid": "1", "controller": true});
        self.store_pod(json!({
            "metadata": {"name": "pod", "namespace": NAMESPACE, "uid": daemon_set, "ownerReferences": [owner]},
            "spec": {"nodeName": node},
            "status": {"conditions": [{"type": "Ready", "status": if ready { "True" } else { "False" }}]},
        }))
    }

    pub fn store_pod(&mut self, pod: Value) -> PodKey {
        let (key, pod) = serde_json::from_value::<Seen<(PodKey, Option<_>)>>(pod).unwrap().record;
        let version = self.next_version();
        self.fleet.pods.observe(key.clone(), version, pod.unwrap(), Source::Watch);
        key
    }

    /// Gives a pod another UID, as if its DaemonSet had made it anew.
    pub fn replace_pod(&mut self, node: &str, daemon_set: &str, uid: &str) {
        let found = self.fleet.pods_on(&node.into()).find(|(_, pod)| pod.belongs_to(NAMESPACE, daemon_set));
        let (old, pod) = found.map(|(key, pod)| (key.clone(), pod.clone())).unwrap();
        self.fleet.pods.observe_deletion(&old, u64::MAX);
        let version = self.next_version();
        self.fleet.pods.observe(PodKey { uid: uid.into(), ..old }, version, pod, Source::Watch);
    }

    fn next_version(&mut self) -> u64 {
        self.version += 1;
        self.version
    }
}

pub fn set(labels: &mut Labels, key: &str, value: Option<&str>) {
    let mut map = labels.to_map();
    match value {
        Some(value) => map.insert(key.into(), value.into()),
        None => map.remove(key),
    };
    *labels = map.into();
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn named(list: &Value, name: &str) -> Value {
    items(list).find(|item| item["name"] == name).cloned().unwrap_or_default()
}

pub fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["initContainers"]).chain(items(&pod["containers"]))
}

/// A container or init container.
pub fn container(pod: &Value, name: &str) -> Value {
    containers(pod).find(|container| container["name"] == name).cloned().unwrap_or_default()
}

pub fn env(container: &Value, name: &str) -> Value {
    named(&container["env"], name)["value"].take()
}

/// The path on the node that a pod's first container has at `path`.
pub fn host_path(pod: &Value, path: &str) -> Value {
    let mount = items(&pod["containers"][0]["volumeMounts"]).find(|mount| mount["mountPath"] == path);
    mount.map_or(Value::Null, |mount| {
        named(&pod["volumes"], mount["name"].as_str().unwrap())["hostPath"]["path"].take()
    })
}

/// A container's command and arguments, as one line.
pub fn command_line(container: &Value) -> String {
    let words = items(&container["command"]).chain(items(&container["args"]));
    words.filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
}

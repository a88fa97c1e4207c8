//! Simulated nodes: how they are described, added and disturbed.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use kube::Api;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Cluster;

const NFD: &str = "feature.node.kubernetes.io";
const PADDED_LABELS: usize = 90;
const PADDED_IMAGES: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Vendor {
    Nvidia,
    Amd,
}

impl Vendor {
    pub fn resource(self) -> &'static str {
        match self {
            Self::Nvidia => "nvidia.com/gpu",
            Self::Amd => "amd.com/gpu",
        }
    }

    fn features(self) -> &'static [&'static str] {
        match self {
            Self::Nvidia => &["pci-10de.present"],
            Self::Amd => &["pci-1002.present", "amd-gpu"],
        }
    }
}

/// A node to add: by default a Ready amd64 machine with Ubuntu 22.04, containerd and eight GPUs, labelled as
/// Node Feature Discovery would. AMD's GPUs are allocatable only while a device plugin pod is Ready there.
#[derive(Clone, Debug)]
pub struct Node {
    name: String,
    vendor: Option<Vendor>,
    gpus: u32,
    os_id: String,
    os_version: String,
    kernel: String,
    runtime: String,
    arch: String,
    /// `None` leaves a label out.
    labels: BTreeMap<String, Option<String>>,
    padded: bool,
    ready: bool,
}

impl Node {
    pub fn nvidia(name: impl Into<String>) -> Self {
        Self::of(Vendor::Nvidia, name)
    }

    pub fn amd(name: impl Into<String>) -> Self {
        Self::of(Vendor::Amd, name)
    }

    pub fn of(vendor: Vendor, name: impl Into<String>) -> Self {
        Self { vendor: Some(vendor), ..Self::cpu(name) }
    }

    pub fn cpu(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            vendor: None,
            gpus: 8,
            os_id: "ubuntu".into(),
            os_version: "22.04".into(),
            kernel: "5.15.0-119-generic".into(),
            runtime: "containerd://1.7.22".into(),
            arch: "amd64".into(),
            labels: BTreeMap::new(),
            padded: false,
            ready: true,
        }
    }

    /// `count` nodes like this one, named `<name>-1` and up, with zeros so that the names sort in order.
    pub fn times(self, count: usize) -> Vec<Self> {
        let width = count.to_string().len();
        (1..=count)
            .map(|index| Self { name: format!("{}-{index:0width$}", self.name), ..self.clone() })
            .collect()
    }

    /// `ID` and `VERSION_ID` of os-release, such as `rhel` and `9.4`.
    pub fn os(self, id: &str, version: &str) -> Self {
        Self { os_id: id.into(), os_version: version.into(), ..self }
    }

    pub fn kernel(self, kernel: &str) -> Self {
        Self { kernel: kernel.into(), ..self }
    }

    /// As the kubelet reports it, such as `cri-o://1.31.0`.
    pub fn runtime(self, runtime: &str) -> Self {
        Self { runtime: runtime.into(), ..self }
    }

    pub fn arch(self, arch: &str) -> Self {
        Self { arch: arch.into(), ..self }
    }

    pub fn gpus(self, gpus: u32) -> Self {
        Self { gpus, ..self }
    }

    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.into(), Some(value.into()));
        self
    }

    pub fn without_label(mut self, key: &str) -> Self {
        self.labels.insert(key.into(), None);
        self
    }

    /// As a kubelet registers it, with no discovery label.
    pub fn bare(self) -> Self {
        let discovered: Vec<_> = self.all_labels().into_keys().filter(|key| key.starts_with(NFD)).collect();
        discovered.iter().fold(self, |node, key| node.without_label(key))
    }

    /// About 12 KB, as a cloud GPU node is: 90 labels and 50 cached images.
    pub fn padded(self) -> Self {
        Self { padded: true, ..self }
    }

    pub fn not_ready(self) -> Self {
        Self { ready: false, ..self }
    }

    pub fn to_json(&self) -> Value {
        let mut resources = json!({"cpu": "96", "memory": "1000Gi", "pods": "110"});
        if let Some(vendor) = self.vendor {
            resources[vendor.resource()] = self.gpus.to_string().into();
        }
        let mut allocatable = resources.clone();
        if self.vendor == Some(Vendor::Amd) {
            allocatable[Vendor::Amd.resource()] = "0".into();
        }
        let images: Vec<_> = (0..if self.padded { PADDED_IMAGES } else { 0 }).map(cached_image).collect();
        json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": self.name, "labels": self.all_labels()},
            "status": {
                "capacity": resources,
                "allocatable": allocatable,
                "conditions": [ready_condition(self.ready)],
                "images": images,
                "nodeInfo": {
                    "kernelVersion": self.kernel,
                    "osImage": self.os_image(),
                    "bootID": "boot-1",
                    "containerRuntimeVersion": self.runtime,
                    "kubeletVersion": "v1.34.3",
                    "operatingSystem": "linux",
                    "architecture": self.arch,
                },
            },
        })
    }

    fn all_labels(&self) -> BTreeMap<String, &str> {
        let mut labels = BTreeMap::from([
            ("kubernetes.io/hostname".into(), self.name.as_str()),
            ("kubernetes.io/os".into(), "linux"),
            ("kubernetes.io/arch".into(), &self.arch),
            (kernel_label(), &self.kernel),
            (format!("{NFD}/system-os_release.ID"), &self.os_id),
            (format!("{NFD}/system-os_release.VERSION_ID"), &self.os_version),
        ]);
        let features = self.vendor.map(Vendor::features).unwrap_or_default();
        labels.extend(features.iter().map(|feature| (format!("{NFD}/{feature}"), "true")));
        for (key, value) in &self.labels {
            match value {
                Some(value) => labels.insert(key.clone(), value),
                None => labels.remove(key),
            };
        }
        if self.padded {
            let missing = labels.len()..PADDED_LABELS;
            labels.extend(missing.map(|index| (format!("{NFD}/cpu-cpuid.FLAG{index}"), "true")));
        }
        labels
    }

    fn os_image(&self) -> String {
        match (self.os_id.as_str(), self.os_version.as_str()) {
            ("ubuntu", version) => format!("Ubuntu {version}.4 LTS"),
            ("rhel", version) => format!("Red Hat Enterprise Linux {version}"),
            ("rhcos", _) => "Red Hat Enterprise Linux CoreOS 418.94.202501221327-0".into(),
            (id, version) => format!("{id} {version}"),
        }
    }
}

fn kernel_label() -> String {
    format!("{NFD}/kernel-version.full")
}

fn cached_image(index: usize) -> Value {
    let name = format!("example.com/a{index}");
    let digest = hex::encode(Sha256::digest(&name));
    json!({"names": [format!("{name}@sha256:{digest}"), format!("{name}:v1")], "sizeBytes": 500_000_000})
}

fn ready_condition(ready: bool) -> Value {
    let (status, reason) = if ready { ("True", "KubeletReady") } else { ("False", "KubeletNotReady") };
    let now = Timestamp::now();
    json!({"type": "Ready", "status": status, "reason": reason, "lastHeartbeatTime": now, "lastTransitionTime": now})
}

/// A patch of a node's status.
pub(crate) fn readiness(ready: bool) -> Value {
    json!({"status": {"conditions": [ready_condition(ready)]}})
}

/// The patch with which a node comes back from a reboot.
pub(crate) fn booted() -> Value {
    let mut patch = readiness(true);
    patch["status"]["nodeInfo"]["bootID"] = format!("boot-{}", Timestamp::now().as_nanosecond()).into();
    patch
}

impl Cluster {
    /// Adds the nodes, waits until the Ready ones have lost the taint they are born with, and returns the
    /// names.
    pub async fn add_nodes(&self, nodes: impl IntoIterator<Item = Node>) -> Result<Vec<String>> {
        let nodes: Vec<_> = nodes.into_iter().collect();
        self.create(nodes.iter().map(Node::to_json)).await?;
        let names: Vec<_> = nodes.into_iter().map(|node| node.name).collect();
        if let Some(kubelets) = &self.kubelets {
            let joined = async || Ok(kubelets.read(|world| names.iter().all(|name| world.has_joined(name))));
            self.wait_for("the new nodes to lose the not-ready taint", joined).await?;
        }
        Ok(names)
    }

    /// While a node is not Ready, its pods neither start nor stop.
    pub async fn set_node_ready(&self, name: &str, ready: bool) -> Result<()> {
        self.patch_node_status(name, readiness(ready)).await
    }

    /// Takes the node down and brings it back with a new boot ID, which restarts its containers.
    pub async fn reboot_node(&self, name: &str, new_kernel: Option<&str>) -> Result<()> {
        self.set_node_ready(name, false).await?;
        let mut patch = booted();
        if let Some(kernel) = new_kernel {
            patch["status"]["nodeInfo"]["kernelVersion"] = kernel.into();
            patch["metadata"]["labels"][kernel_label()] = kernel.into();
        }
        self.patch_node_status(name, patch).await
    }

    /// Sets the capacity and allocatable count of a resource such as `nvidia.com/gpu`.
    pub async fn set_allocatable(&self, name: &str, resource: &str, count: u32) -> Result<()> {
        let resources = json!({resource: count.to_string()});
        self.patch_node_status(name, json!({"status": {"capacity": resources, "allocatable": resources}}))
            .await
    }

    /// Reports a condition, as Node Problem Detector does.
    pub async fn set_condition(&self, name: &str, kind: &str, holds: bool) -> Result<()> {
        let condition = json!({"type": kind, "status": if holds { "True" } else { "False" }});
        self.patch_node_status(name, json!({"status": {"conditions": [condition]}})).await
    }

    async fn patch_node_status(&self, name: &str, patch: Value) -> Result<()> {
        let nodes = Api::<core::Node>::all(self.client());
        let patched = nodes.patch_status(name, &PatchParams::default(), &Patch::Strategic(patch)).await;
        patched.map(drop).with_context(|| format!("update the status of node {name}"))
    }
}

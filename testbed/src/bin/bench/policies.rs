//! The policies that both operators are given, and how to tell that one has been carried out.

use std::collections::HashSet;
use std::pin::pin;

use anyhow::{Context, Result, bail, ensure};
use futures::TryStreamExt;
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::core::Request;
use serde::Deserialize;
use serde_json::Value;
use testbed::policy::NAMESPACE;
use testbed::{Cluster, Vendor};

use crate::floor::NODES;

/// The ClusterPolicy's DaemonSets, each with the gate label that lets it onto a node.
pub const NVIDIA_OPERANDS: [(&str, &str); 6] = [
    ("nvidia-driver-daemonset", "driver"),
    ("nvidia-container-toolkit-daemonset", "container-toolkit"),
    ("nvidia-operator-validator", "operator-validator"),
    ("nvidia-device-plugin-daemonset", "device-plugin"),
    ("gpu-feature-discovery", "gpu-feature-discovery"),
    ("nvidia-dcgm-exporter", "dcgm-exporter"),
];
const AMD_OPERANDS: [&str; 3] =
    ["default-device-plugin", "default-node-labeller", "default-metrics-exporter"];

pub fn default(vendor: Vendor) -> Result<Value> {
    Ok(serde_saphyr::from_str(match vendor {
        Vendor::Nvidia => include_str!("clusterpolicy.yaml"),
        Vendor::Amd => include_str!("../../../../config/samples/deviceconfig.yaml"),
    })?)
}

pub async fn daemon_sets_exist(cluster: &Cluster, vendor: Vendor) -> Result<()> {
    let names = match vendor {
        Vendor::Nvidia => &NVIDIA_OPERANDS.map(|(name, _)| name)[..],
        Vendor::Amd => &AMD_OPERANDS,
    };
    for name in names {
        cluster.wait_for(name, async || cluster.exists("DaemonSet", NAMESPACE, name).await).await?;
    }
    Ok(())
}

/// Where a watch can start. Starting from 0 instead needs a newer etcd than the testbed may have.
pub async fn nodes_version(cluster: &Cluster) -> Result<String> {
    let nodes = kube::Api::<k8s_openapi::api::core::v1::Node>::all(cluster.client());
    let page = nodes.list_metadata(&ListParams::default().limit(1)).await?;
    page.metadata.resource_version.context("the list of nodes has no resource version")
}

/// Waits until a watch from `version` has shown `count` more nodes with NVIDIA's gates.
pub async fn nodes_labelled(cluster: &Cluster, version: &str, count: usize) -> Result<()> {
    // Reading only names keeps this process from taking CPU from the one that it measures.
    #[derive(Clone, Deserialize)]
    struct Named {
        metadata: Name,
    }
    #[derive(Clone, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Name {
        name: String,
        resource_version: String,
    }

    let gates = NVIDIA_OPERANDS.map(|(_, gate)| format!("nvidia.com/gpu.deploy.{gate}=true")).join(",");
    let (client, params) = (cluster.client(), WatchParams::default().labels(&gates));
    let (mut labelled, mut version) = (HashSet::new(), version.to_owned());
    // The API server ends a watch that falls behind, so it is resumed for as long as it gets on.
    loop {
        let request = Request::new(NODES).watch_metadata(&params, &version)?;
        let (mut events, before) = (pin!(client.request_events::<Named>(request).await?), labelled.len());
        while let Some(event) = events.try_next().await? {
            match event {
                WatchEvent::Added(Named { metadata }) => {
                    labelled.insert(metadata.name);
                    version = metadata.resource_version;
                }
                WatchEvent::Error(status) => bail!("the watch on nodes failed: {status}"),
                _ => {}
            }
            if labelled.len() == count {
                return Ok(());
            }
        }
        ensure!(labelled.len() > before, "the watch ended with {before} of {count} nodes labelled");
    }
}

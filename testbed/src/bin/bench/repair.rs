//! How soon a node with a fault is tainted, and what watching a fleet for faults costs.

use std::path::Path;
use std::pin::pin;
use std::time::Instant;

use anyhow::{Context, Result};
use futures::TryStreamExt;
use k8s_openapi::api::core::v1 as core;
use kube::Api;
use kube::runtime::watcher::watch_object;
use testbed::policy::{CHART, NAMESPACE};
use testbed::{Cluster, Node, Operator};
use tokio::time::sleep;

use crate::report::Figure::Memory;
use crate::report::row;
use crate::usage::AFTERMATH;

const FAULTS: usize = 5;
const TAINT: &str = "nvidia-gpu-unhealthy";

pub async fn run(binary: &Path, count: usize) -> Result<()> {
    println!("Repair: {FAULTS} faults, one after another, among {count} NVIDIA nodes");
    let cluster = Cluster::start_api_only().await?;
    // No pod runs here, so every node would count as down if it needed a driver or a validator.
    let values = ["--set=remediationWorkflow.enable=true,driver.enabled=false,crds.defaultCR.install=false"];
    cluster.install_chart(CHART, NAMESPACE, &values).await?;
    let node = Node::nvidia("gpu").padded().label("nvidia.com/gpu.deploy.operator-validator", "false");
    let nodes = cluster.add_nodes(node.times(count.max(4 * FAULTS))).await?;
    let operator = Operator::start(&cluster, binary, NAMESPACE, &["--leader-elect"]).await?;
    let unlabelled = async || Ok(cluster.list("Node", "", "!nvidia.com/gpu.present").await?.is_empty());
    cluster.wait_for("every node to be labelled", unlabelled).await?;
    sleep(AFTERMATH).await;

    let mut times = Vec::new();
    for name in &nodes[..FAULTS] {
        let mut versions = pin!(watch_object(Api::<core::Node>::all(cluster.client()), name));
        versions.try_next().await?;
        let start = Instant::now();
        cluster.set_condition(name, "NVIDIAGPUFellOffBus", true).await?;
        while !is_tainted(versions.try_next().await?.flatten().context("the watch ended")?) {}
        times.push(start.elapsed().as_millis());
    }
    times.sort();
    row("Fault to taint", format!("{} ms, at most {} ms", times[FAULTS / 2], times[FAULTS - 1]));
    row("Peak memory", Memory(operator.peak_rss()?));
    Ok(())
}

fn is_tainted(node: core::Node) -> bool {
    node.spec.and_then(|spec| spec.taints).into_iter().flatten().any(|taint| taint.key == TAINT)
}

//! What each way of growing costs, one after another on the same fleet.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{ListParams, Patch, PatchParams};
use kube::core::Request;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use testbed::policy::NAMESPACE;
use testbed::{Cluster, Node, Operator, Vendor, policy, workload};
use tokio::time::sleep;

use crate::report::Figure::{Memory, Time};
use crate::report::row;
use crate::subject::Subject;
use crate::usage::{AFTERMATH, Usage};
use crate::{commands, policies};

const JOINING: usize = 500;
const POOL: &str = "example.com/pool";

#[derive(clap::Args)]
pub struct Shape {
    /// Once 500 have joined
    #[arg(long, default_value = "1000", value_parser = clap::value_parser!(u32).range(JOINING as i64 + 1..))]
    nodes: u32,
    /// NVIDIADrivers that share the nodes
    #[arg(long, default_value = "50")]
    policies: NonZeroUsize,
    /// Each needs a precompiled driver of its own
    #[arg(long, default_value = "100")]
    kernels: NonZeroUsize,
    /// Pods that have nothing to do with GPUs
    #[arg(long, default_value = "100000")]
    bystanders: usize,
}

pub async fn run(binary: &Path, shape: &Shape) -> Result<()> {
    let Shape { nodes, policies, kernels, bystanders } = *shape;
    println!("Scale: {nodes} NVIDIA nodes, {policies} NVIDIADrivers, {kernels} kernels");
    let (cluster, subject) = (Cluster::start_api_only().await?, Subject::Ours(binary.into()));
    subject.install(&cluster).await?;
    let mut first = shape.nodes();
    let joining = first.split_off(first.len() - JOINING);
    let mut names = cluster.add_nodes(first).await?;
    let mut policy = policies::default(Vendor::Nvidia)?;
    policy["spec"]["driver"]["useNvidiaDriverCRD"] = true.into();
    cluster.create((0..policies.get()).map(nvidia_driver).chain([policy.clone()])).await?;

    let version = policies::nodes_version(&cluster).await?;
    let mut meter = Meter { cluster: &cluster, operator: subject.start(&cluster).await? };
    meter.stage("Taking on the fleet", policies::nodes_labelled(&cluster, &version, names.len())).await?;

    let version = policies::nodes_version(&cluster).await?;
    let join = async {
        let labelled = policies::nodes_labelled(&cluster, &version, JOINING);
        names.extend(tokio::try_join!(labelled, cluster.add_nodes(joining))?.1);
        Ok(())
    };
    meter.stage(&format!("{JOINING} nodes join"), join).await?;
    meter.stage("Every operand pod starts", start_operands(&cluster, names.len())).await?;
    commands::run(binary, &cluster, policy).await?;

    meter.operator.terminate().await?;
    meter.operator.restart()?;
    let writes = meter.stage("The operator restarts", std::future::ready(Ok(()))).await?;
    ensure!(writes == 0, "a restart on a settled fleet made {writes} writes");

    let lists = || Ok(Usage::read(&cluster, &meter.operator)?.count(is_list_of_nodes));
    let before: Result<usize> = lists();
    meter.stage("The API server restarts", cluster.restart_api_server()).await?;
    ensure!(Usage::read(&cluster, &meter.operator)?.count(is_list_of_nodes) > before?, "there was no relist");

    let pods = names.iter().cycle().take(bystanders).enumerate();
    let pods = pods.map(|(index, node)| workload::bystander(node, index));
    meter.stage(&format!("{bystanders} unrelated pods come"), cluster.create(pods)).await?;
    Ok(())
}

impl Shape {
    fn nodes(&self) -> Vec<Node> {
        let nodes = Node::nvidia("gpu").padded().times(self.nodes as usize).into_iter().enumerate();
        let vary = |(index, node): (usize, Node)| {
            node.label(POOL, &(index % self.policies).to_string())
                .kernel(&format!("5.15.0-{}-generic", index % self.kernels))
        };
        nodes.map(vary).collect()
    }
}

fn is_list_of_nodes(request: &testbed::Request) -> bool {
    request.verb == "list" && request.resource == "nodes"
}

fn nvidia_driver(pool: usize) -> Value {
    json!({
        "apiVersion": "nvidia.com/v1alpha1", "kind": "NVIDIADriver", "metadata": {"name": format!("pool-{pool}")},
        "spec": {"nodeSelector": {POOL: pool.to_string()}, "version": "580", "usePrecompiled": true},
    })
}

struct Meter<'a> {
    cluster: &'a Cluster,
    operator: Operator,
}

impl Meter<'_> {
    /// Prints what `work` and its aftermath cost the operator, and returns the number of its writes.
    async fn stage(&mut self, name: &str, work: impl Future<Output = Result<()>>) -> Result<usize> {
        let (before, start) = (Usage::read(self.cluster, &self.operator)?, Instant::now());
        self.operator.during(work).await?;
        self.operator.wait_ready().await?;
        let time = Time(start.elapsed());
        sleep(AFTERMATH).await;
        self.operator.wait_ready().await?;
        let usage = Usage::read(self.cluster, &self.operator)?.since(&before);
        let (cpu, requests, peak) =
            (Time(usage.cpu), usage.requests.len(), Memory(self.operator.peak_rss()?));
        row(name, format!("{time}, CPU {cpu}, {requests} requests, peak memory {peak}"));
        Ok(usage.count(testbed::Request::is_write))
    }
}

/// Plays the DaemonSet controller and the kubelets, which two cores could not run for a fleet of this size.
async fn start_operands(cluster: &Cluster, count: usize) -> Result<()> {
    let nodes = Api::<k8s_openapi::api::core::v1::Node>::all(cluster.client());
    for daemon_set in cluster.list("DaemonSet", NAMESPACE, "").await? {
        let selector =
            daemon_set["spec"]["template"]["spec"]["nodeSelector"].as_object().into_iter().flatten();
        let selector = selector.map(|(key, value)| format!("{key}={}", value.as_str().unwrap_or_default()));
        let selected =
            nodes.list_metadata(&ListParams::default().labels(&Vec::from_iter(selector).join(","))).await?;
        let start = async |node: String| start_pod(cluster, &daemon_set, &node).await;
        let starts = stream::iter(&selected).map(|node| start(node.name_any()));
        starts.buffer_unordered(8).try_collect::<()>().await?;
    }
    let is_ready = async || {
        let status = cluster.get("ClusterPolicy", "", policy::NAME).await?["status"].take();
        ensure!(status["nodes"]["ready"] == count, "status is {status:#}");
        Ok(true)
    };
    cluster.wait_for("every node to be ready", is_ready).await
}

async fn start_pod(cluster: &Cluster, daemon_set: &Value, node: &str) -> Result<()> {
    let (owner, mut pod) = (&daemon_set["metadata"], daemon_set["spec"]["template"].clone());
    let name = format!("{}-{node}", owner["name"].as_str().unwrap_or_default());
    pod["metadata"]["name"] = json!(name);
    pod["metadata"]["ownerReferences"] = json!([
        {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": owner["name"], "uid": owner["uid"], "controller": true},
    ]);
    pod["spec"]["nodeName"] = node.into();
    let pods = Request::new(format!("/api/v1/namespaces/{NAMESPACE}/pods"));
    cluster.client().request_text(pods.create(&Default::default(), serde_json::to_vec(&pod)?)?).await?;
    let ready = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
    let patch = pods.patch_subresource("status", &name, &PatchParams::default(), &Patch::Merge(ready))?;
    cluster.client().request_text(patch).await?;
    Ok(())
}

//! The operator upgrades the driver of a busy fleet, and a bare script then moves it back.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kube::Api;
use kube::api::ListParams;
use testbed::policy::{self, PIN};
use testbed::{Behavior, Cluster, Node, Options, Pod, Vendor, wait_up_to, workload};
use tokio::time::sleep;

use crate::floor::{self, Driver};
use crate::policies::{self, NVIDIA_OPERANDS};
use crate::report::Figure::{Count, Memory, Time};
use crate::report::{Report, row};
use crate::subject::Subject;
use crate::usage::{AFTERMATH, Usage};

const OLD: &str = "570.172.08";
const NEW: &str = "580.82.07";
const DEADLINE: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
pub struct Shape {
    #[arg(long, default_value = "100")]
    nodes: NonZeroUsize,
    /// maxParallelUpgrades; at most a quarter of the nodes
    #[arg(long, default_value = "10")]
    parallel: NonZeroUsize,
    /// Pods on each node besides its GPU pod
    #[arg(long, default_value = "30")]
    bystanders: usize,
}

pub async fn run(subject: &Subject, shape: &Shape) -> Result<Report> {
    let (count, parallel) = (shape.nodes.get(), shape.parallel.get());
    println!("Upgrade: {count} busy NVIDIA nodes, {parallel} at a time, {subject}");
    let kubelets = Behavior { driver_start_delay: Duration::from_secs(2), ..Behavior::default() };
    let cluster = Cluster::start_with(Options { kubelets, ..Options::default() }).await?;
    let nodes = cluster.add_nodes(Node::nvidia("gpu").padded().times(count)).await?;
    subject.install(&cluster).await?;
    let mut policy = policies::default(Vendor::Nvidia)?;
    policy["spec"]["driver"]["version"] = OLD.into();
    policy["spec"]["driver"]["upgradePolicy"]["maxParallelUpgrades"] = parallel.into();
    cluster.create([policy]).await?;
    let mut operator = subject.start(&cluster).await?;
    operator.during(all_run(&cluster, &nodes, OLD)).await?;
    add_workloads(&cluster, &nodes, shape.bystanders).await?;
    let first_node = cluster.get("Node", "", &nodes[0]).await?;

    cluster.reset_journal().await?;
    let before = Usage::read(&cluster, &operator)?;
    let start = Instant::now();
    policy::set_driver_version(&cluster, NEW).await?;
    operator.during(all_run(&cluster, &nodes, NEW)).await?;
    let time = start.elapsed();
    sleep(AFTERMATH).await;
    let usage = Usage::read(&cluster, &operator)?.since(&before);

    let mut report = Report::default();
    report.add("Time", Time(time));
    report.add("CPU", Time(usage.cpu));
    report.add("Peak memory", Memory(operator.peak_rss()?));
    report.add("Requests", Count(usage.requests.len()));
    for (kind, requests) in usage.by_verb_and_resource() {
        row(&format!("  {kind}"), format!("{:.2} a node", requests as f64 / count as f64));
    }
    report.add("Most nodes cordoned at once", Count(cluster.journal().await?.max_cordoned));

    if let Subject::Ours(_) = subject {
        check_journal(&cluster, &nodes, parallel, NEW).await?;
        operator.terminate().await?;
        let pin = first_node["metadata"]["labels"][PIN].as_str().context("a node has no pin")?;
        cluster.wait_for_ready_pods(workload::NAMESPACE, "app=serve", count).await?;
        cluster.reset_journal().await?;
        let floor = floor::upgrade(&cluster, &nodes, parallel, &Driver { pin, version: OLD }).await?;
        check_journal(&cluster, &nodes, parallel, OLD).await?;
        row("Floor: time", Time(floor));
        // One canary, and then the others.
        let waves = 1 + (count - 1).div_ceil(parallel);
        let added = (time.as_secs_f64() - floor.as_secs_f64()) / waves as f64;
        row(&format!("Added to each of {waves} waves"), format!("{added:.2} s"));
    }
    Ok(report)
}

/// Waits until every node has all operands and this driver, and is labelled as done with upgrading.
async fn all_run(cluster: &Cluster, nodes: &[String], version: &str) -> Result<()> {
    let has_driver = |pod: &Pod| pod.is_serving() && pod.spec.containers[0].image.contains(version);
    let has_operands = |node| {
        let runs =
            |name| cluster.find_pod(node, |pod| pod.is_serving() && pod.label("app") == name).is_some();
        NVIDIA_OPERANDS[1..].iter().all(|(name, _)| runs(*name))
    };
    for node in nodes {
        let is_up = async || Ok(cluster.find_pod(node, has_driver).is_some() && has_operands(node));
        wait_up_to(DEADLINE, &format!("{node} to run driver {version}"), is_up).await?;
    }
    let unfinished = ListParams::default().labels("nvidia.com/gpu-driver-upgrade-state!=upgrade-done");
    let api = Api::<k8s_openapi::api::core::v1::Node>::all(cluster.client());
    let is_done = async || Ok(api.list_metadata(&unfinished).await?.items.is_empty());
    wait_up_to(DEADLINE, "every node to be handed back", is_done).await
}

async fn add_workloads(cluster: &Cluster, nodes: &[String], each: usize) -> Result<()> {
    let bystanders = |node| (0..each).map(move |index| workload::bystander(node, index));
    cluster.create(nodes.iter().map(String::as_str).flat_map(bystanders)).await?;
    cluster.wait_for_ready_pods(workload::NAMESPACE, "app=bystander", nodes.len() * each).await?;
    cluster.run_gpu_pods("serve", Vendor::Nvidia, nodes).await
}

/// A time means nothing unless the work was done, safely and at the stated pace.
async fn check_journal(cluster: &Cluster, nodes: &[String], parallel: usize, version: &str) -> Result<()> {
    let journal = cluster.journal().await?;
    ensure!(journal.violations.is_empty(), "drivers stopped under GPU pods: {:?}", journal.violations);
    ensure!(journal.max_cordoned <= parallel, "{} nodes were cordoned at once", journal.max_cordoned);
    ensure!(journal.cordoned_now.is_empty(), "these nodes are still cordoned: {:?}", journal.cordoned_now);
    for node in nodes {
        let images = journal.driver_images(node);
        ensure!(matches!(images[..], [image] if image.contains(version)), "{node} started {images:?}");
    }
    Ok(())
}

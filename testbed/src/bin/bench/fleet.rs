//! The operator meets a fleet that already exists, and then idles while the nodes send heartbeats.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::core::Request;
use serde_json::json;
use testbed::{Cluster, Node, Operator, Vendor};
use tokio::time::{interval, sleep};

use crate::report::Figure::{Count, Memory, Time};
use crate::report::{Report, row};
use crate::subject::Subject;
use crate::usage::{AFTERMATH, Usage};
use crate::{commands, floor, policies};

const HEAD_START: Duration = Duration::from_secs(5);
const HEARTBEATS: usize = 600;
const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(100);

pub async fn run(subject: &Subject, vendor: Vendor, count: usize) -> Result<Report> {
    println!("Fleet: {count} {vendor:?} nodes, {subject}");
    let cluster = Cluster::start_api_only().await?;
    subject.install(&cluster).await?;
    let nodes = cluster.add_nodes(Node::of(vendor, "gpu").padded().times(count)).await?;
    let (policy, version) = (policies::default(vendor)?, policies::nodes_version(&cluster).await?);
    let mut report = Report::default();

    let mut operator = subject.start(&cluster).await?;
    sleep(HEAD_START).await;
    let start = Instant::now();
    let to_label = if vendor == Vendor::Nvidia { count } else { 0 };
    let carried_out = async {
        let labelled = policies::nodes_labelled(&cluster, &version, to_label);
        tokio::try_join!(labelled, cluster.create([policy.clone()]))?;
        policies::daemon_sets_exist(&cluster, vendor).await
    };
    operator.during(carried_out).await?;
    report.add("Time", Time(start.elapsed()));

    let settled = settled_usage(&cluster, &operator).await?;
    report.add("CPU", Time(settled.cpu));
    report.add("Requests", Count(settled.requests.len()));
    report.add("Node writes", Count(settled.writes_to("nodes")));

    send_heartbeats(&cluster, &nodes).await?;
    let idle = Usage::read(&cluster, &operator)?.since(&settled);
    report.add("Heartbeats: CPU", Time(idle.cpu));
    report.add("Heartbeats: requests", Count(idle.requests.len()));
    report.add("Heartbeats: watch renewals", Count(idle.count(|request| request.verb == "watch")));
    report.add("Peak memory", Memory(operator.peak_rss()?));

    if let (Subject::Ours(binary), Vendor::Nvidia) = (subject, vendor) {
        commands::run(binary, &cluster, policy).await?;
        operator.terminate().await?;
        row("Floor: time", Time(floor::label(&cluster, &nodes).await?));
    }
    Ok(report)
}

/// An operator may go on writing to nodes that have their gates. That is no cost of the heartbeats.
async fn settled_usage(cluster: &Cluster, operator: &Operator) -> Result<Usage> {
    loop {
        let before = Usage::read(cluster, operator)?.writes_to("nodes");
        sleep(AFTERMATH).await;
        let usage = Usage::read(cluster, operator)?;
        if usage.writes_to("nodes") == before {
            return Ok(usage);
        }
    }
}

async fn send_heartbeats(cluster: &Cluster, nodes: &[String]) -> Result<()> {
    let mut ticks = interval(HEARTBEAT_INTERVAL);
    for node in nodes.iter().cycle().take(HEARTBEATS) {
        ticks.tick().await;
        let ready = json!({"type": "Ready", "lastHeartbeatTime": Timestamp::now()});
        let patch = Patch::Strategic(json!({"status": {"conditions": [ready]}}));
        let request =
            Request::new(floor::NODES).patch_subresource("status", node, &PatchParams::default(), &patch)?;
        cluster.client().request_text(request).await?;
    }
    Ok(())
}

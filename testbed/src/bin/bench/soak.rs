//! Whether memory stays flat while nodes come and go and one new driver follows another.

use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use testbed::{Cluster, Node, Vendor, policy, workload};
use tokio::time::{MissedTickBehavior, interval};

use crate::policies;
use crate::report::Figure::Memory;
use crate::report::row;
use crate::subject::Subject;

const NODES: usize = 12;
const REPLACED_EACH_ROUND: usize = 2;
const ROUND: Duration = Duration::from_secs(30);
const BETWEEN_READINGS: Duration = Duration::from_secs(300);

pub async fn run(binary: &Path, minutes: u64) -> Result<()> {
    println!("Soak: {minutes} minutes in which {NODES} busy nodes are replaced and upgraded");
    let (cluster, subject) = (Cluster::start().await?, Subject::Ours(binary.into()));
    subject.install(&cluster).await?;
    let mut operator = subject.start(&cluster).await?;
    let mut policy = policies::default(Vendor::Nvidia)?;
    policy["spec"]["driver"]["upgradePolicy"]["maxParallelUpgrades"] = 0.into();
    policy["spec"]["driver"]["upgradePolicy"]["maxUnavailable"] = "50%".into();
    cluster.create([policy]).await?;

    let (start, mut next_reading) = (Instant::now(), Duration::ZERO);
    let (mut rounds, mut nodes) = (interval(ROUND), VecDeque::<String>::new());
    rounds.set_missed_tick_behavior(MissedTickBehavior::Delay);
    for round in 1.. {
        rounds.tick().await;
        let new = Node::nvidia(format!("gpu-{round}")).padded().times(NODES - nodes.len());
        let new = cluster.add_nodes(new).await?;
        nodes.extend(new.clone());
        let version = format!("580.{round}.0");
        policy::set_driver_version(&cluster, &version).await?;
        operator.during(policy::rollout_success(&cluster, &version)).await?;
        cluster.create(workload::gpu_pods("serve", Vendor::Nvidia, &new)).await?;
        for node in nodes.drain(..REPLACED_EACH_ROUND) {
            cluster.delete("ReplicaSet", workload::NAMESPACE, &format!("serve-{node}")).await?;
            let is_empty = async || Ok(cluster.find_pod(&node, testbed::Pod::uses_gpu).is_none());
            cluster.wait_for("a node to empty", is_empty).await?;
            cluster.delete("Node", "", &node).await?;
        }

        let is_last = start.elapsed().as_secs() >= 60 * minutes;
        if is_last || start.elapsed() >= next_reading {
            next_reading += BETWEEN_READINGS;
            let name = format!("Minute {}, after {round} rollouts", start.elapsed().as_secs() / 60);
            row(&name, format!("{}, peak {}", Memory(operator.rss()?), Memory(operator.peak_rss()?)));
        }
        if is_last {
            break;
        }
    }
    let violations = cluster.journal().await?.violations;
    ensure!(violations.is_empty(), "drivers stopped under GPU pods: {violations:?}");
    Ok(())
}

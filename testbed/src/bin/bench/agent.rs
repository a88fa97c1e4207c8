//! The agent labels a node with eight GPUs, and keeps scanning it.

use std::path::Path;

use anyhow::Result;
use testbed::policy::{CHART, NAMESPACE};
use testbed::{Agent, Cluster, Machine, Node};

use crate::report::Figure::Memory;
use crate::report::row;

/// The Node is read once in 30 scans.
const READS: usize = 3;

pub async fn run(binary: &Path) -> Result<()> {
    println!("Agent: one node with 8 GPUs among 256 PCI functions");
    let cluster = Cluster::start().await?;
    cluster.install_chart(CHART, NAMESPACE, &["--set=agent.enabled=true"]).await?;
    cluster.add_nodes([Node::nvidia("gpu").bare().padded()]).await?;
    let kind = |bus| if bus < 8 { "030200 10de:2330" } else { "060400 8086:352a" };
    let devices: String = (0..256).map(|bus| format!("{bus:02x}:00.0 {}\n", kind(bus))).collect();
    let machine = Machine::new(&devices)?;

    let agent = Agent::start(&cluster, binary, NAMESPACE, "gpu", &machine).await?;
    let count = |verb| {
        let requests = cluster.requests(agent.user())?;
        anyhow::Ok(requests.iter().filter(|request| request.verb == verb && request.code == 200).count())
    };
    cluster.wait_for("the agent's scans", async || Ok(count("get")? > READS)).await?;
    row("Node writes", count("patch")?);
    row("Peak memory", Memory(agent.peak_rss()?));
    Ok(())
}

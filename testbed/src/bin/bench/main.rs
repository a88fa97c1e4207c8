//! `make bench`: what the operator costs. `docs/performance.md` describes the scenarios.

mod agent;
mod commands;
mod fleet;
mod floor;
mod policies;
mod repair;
mod report;
mod scale;
mod soak;
mod subject;
mod upgrade;
mod usage;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Parser, Subcommand};
use testbed::Vendor;

use report::Report;
use subject::Subject;

/// Measure the operator on a local cluster with simulated GPU nodes
#[derive(Parser)]
struct Args {
    /// The gpu-operator binary
    #[arg(long)]
    operator: PathBuf,
    /// Another operator to run on the same work. It gets no arguments, so a script may `exec` it with some
    #[arg(long, requires = "rival_crds", global = true)]
    rival: Option<PathBuf>,
    /// The file or directory with that operator's CRDs
    #[arg(long, requires = "rival", global = true)]
    rival_crds: Option<PathBuf>,
    #[command(subcommand)]
    scenario: Scenario,
}

#[derive(Subcommand)]
enum Scenario {
    /// Take on a fleet that already exists
    Fleet {
        #[arg(long, default_value = "1000")]
        nodes: NonZeroUsize,
        #[arg(long, value_enum, default_value = "nvidia")]
        vendor: Vendor,
    },
    /// Upgrade the driver of a busy fleet
    Upgrade(upgrade::Shape),
    /// Grow a fleet in every direction, then lose the API server, then restart
    Scale(scale::Shape),
    /// Keep nodes and drivers changing, and read the memory as time passes
    Soak {
        #[arg(long, default_value = "30")]
        minutes: u64,
    },
    /// Report faults on a fleet that is watched for them
    Repair {
        #[arg(long, default_value = "1000")]
        nodes: NonZeroUsize,
    },
    /// Run the discovery agent on one node
    Agent,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Args { operator, rival, rival_crds, scenario } = Args::parse();
    let ours = Subject::Ours(operator.clone());
    let rival = rival.zip(rival_crds).map(|(binary, crds)| Subject::Rival { binary, crds });
    match scenario {
        Scenario::Fleet { nodes, vendor } => {
            compare(ours, rival, async |subject| fleet::run(subject, vendor, nodes.get()).await).await
        }
        Scenario::Upgrade(shape) => {
            compare(ours, rival, async |subject| upgrade::run(subject, &shape).await).await
        }
        _ if rival.is_some() => bail!("only the scenarios fleet and upgrade can run another operator"),
        Scenario::Scale(shape) => scale::run(&operator, &shape).await,
        Scenario::Soak { minutes } => soak::run(&operator, minutes).await,
        Scenario::Repair { nodes } => repair::run(&operator, nodes.get()).await,
        Scenario::Agent => agent::run(&operator).await,
    }
}

/// Each operator gets a cluster of its own, one after the other.
async fn compare(
    ours: Subject,
    rival: Option<Subject>,
    scenario: impl AsyncFn(&Subject) -> Result<Report>,
) -> Result<()> {
    let report = scenario(&ours).await?;
    if let Some(rival) = rival {
        report.print_beside(&scenario(&rival).await?);
    }
    Ok(())
}

//! `gpu-operator status`. It reads no Secret, and only the pods that it shows.

mod advice;
mod node;
mod overview;
mod text;

use std::fmt::Display;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::Context;
use jiff::Timestamp;
use kube::api::ListParams;
use serde::Serialize;

use node::NodeStatus;
pub use overview::Overview;

use super::cluster::{self, Target};
use super::install::Install;
use super::output::{self, Format, Output};
use super::snapshot::Snapshot;
use crate::VENDORS;
use crate::controller::client::Client;
use crate::fleet::Kind;

const SHORTEST_REST: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// The node to show [default: the whole fleet]
    node: Option<String>,
    /// Keep showing it as it changes
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    output: Output,
}

trait Status: Serialize + Display {
    fn is_ready(&self) -> bool;
}

impl Args {
    pub async fn execute(self, target: &Target) -> anyhow::Result<bool> {
        let client = target.connect().await?;
        match &self.node {
            None => self.show(async || overview(&client, target).await).await,
            Some(name) => self.show(async || one_node(&client, target, name).await).await,
        }
    }

    async fn show<S: Status>(&self, read: impl AsyncFn() -> anyhow::Result<S>) -> anyhow::Result<bool> {
        let redraws = self.output.format.is_none() && std::io::stdout().is_terminal();
        let mut shown = None;
        loop {
            let began = Instant::now();
            match read().await {
                Ok(status) if !self.watch => return self.output.print(&status).map(|()| status.is_ready()),
                Ok(status) => {
                    let mut facts = serde_json::to_value(&status)?;
                    // The estimate moves with the clock.
                    let policies = facts["policies"].as_array_mut().into_iter().flatten();
                    policies.for_each(|policy| drop(policy["secondsLeft"].take()));
                    if redraws || shown.as_ref() != Some(&facts) {
                        output::write(match self.output.format {
                            None if redraws => "\x1b[H\x1b[2J",
                            None if shown.is_some() => "\n",
                            Some(Format::Yaml) => "---\n",
                            _ => "",
                        })?;
                        self.output.print(&status)?;
                    }
                    shown = Some(facts);
                }
                Err(error) if shown.is_some() => output::warn(format_args!("{error:#}")),
                Err(error) => return Err(error),
            }
            // Lists cost the API server more as the fleet grows.
            tokio::time::sleep(SHORTEST_REST.max(4 * began.elapsed())).await;
        }
    }
}

pub async fn overview(client: &Client, target: &Target) -> anyhow::Result<Overview> {
    let mut snapshot = Snapshot::new(Install::find(client, target).await?);
    let drivers = VENDORS.iter().map(|vendor| vendor.driver.driver_pod_label);
    let narrow = |kind, params: ListParams| match kind {
        Kind::Pod => {
            drivers.clone().map(|(key, value)| params.clone().labels(&format!("{key}={value}"))).collect()
        }
        _ => essential(kind, params),
    };
    cluster::load(client, &mut snapshot, narrow).await?;
    let mut daemon_sets = Vec::new();
    let namespaces = snapshot.fleet.objects.iter().map(|(key, _)| (key.kind, key.namespace.clone()));
    for scope in
        std::collections::BTreeSet::from_iter(namespaces.filter(|(kind, _)| *kind == Kind::DaemonSet))
    {
        daemon_sets
            .extend(cluster::list_of(client, &scope, ListParams::default()).await?.unwrap_or_default());
    }
    Ok(Overview::new(&snapshot, &daemon_sets, target, Timestamp::now()))
}

async fn one_node(client: &Client, target: &Target, name: &str) -> anyhow::Result<NodeStatus> {
    let unknown = || format!("there is no node named {name:?}");
    anyhow::ensure!(!name.contains([',', '=', '\\']), unknown());
    let mut snapshot = Snapshot::new(Install::find(client, target).await?);
    let narrow = |kind, params: ListParams| match kind {
        Kind::Node => vec![params.fields(&format!("metadata.name={name}"))],
        // A pod that cannot be scheduled is not bound to its node yet.
        Kind::Pod => [name, ""].map(|node| params.clone().fields(&format!("spec.nodeName={node}"))).into(),
        _ => essential(kind, params),
    };
    cluster::load(client, &mut snapshot, narrow).await?;
    NodeStatus::new(&snapshot, name, Timestamp::now()).with_context(unknown)
}

fn essential(kind: Kind, params: ListParams) -> Vec<ListParams> {
    Vec::from_iter(
        (kind.is_policy() || matches!(kind, Kind::Namespace | Kind::Node | Kind::DaemonSet))
            .then_some(params),
    )
}

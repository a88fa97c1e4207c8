//! `gpu-operator upgrade`. It writes annotations and never a spec, so GitOps has nothing to revert.

use std::fmt;

use anyhow::{Context, bail, ensure};
use clap::Subcommand;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::cluster::{self, Target};
use super::output::Output;
use crate::VENDORS;
use crate::controller::client::Client;
use crate::fleet::{Key, Kind, Node, Policy, Seen};
use crate::rollout::State;
use crate::stack::annotation;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Command {
    /// Start no further node, and hand back those that still wait for jobs
    Pause(Policies),
    /// Undo a pause
    Resume(Policies),
    /// Forget the failures so far and try again, from a canary
    Retry(Policies),
    /// Upgrade these nodes now, even if the rollout is paused, stopped, manual or outside its windows
    Start {
        #[arg(required = true)]
        nodes: Vec<String>,
    },
}

#[derive(clap::Args)]
struct Policies {
    /// The policy's name [default: every policy that manages a driver]
    policy: Option<String>,
}

/// An object that was annotated.
#[derive(Serialize)]
struct Steered {
    object: String,
    result: String,
}

#[derive(Serialize)]
struct Done(Vec<Steered>);

impl fmt::Display for Done {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|Steered { object, result }| writeln!(out, "{object} {result}"))
    }
}

impl Args {
    pub async fn execute(self, target: &Target) -> anyhow::Result<()> {
        let client = target.connect().await?;
        let steer = async |which: &Policies, key, value: Value, done| {
            let request = |(object, policy): (Key, Policy)| {
                let result = format!("{done}{}", if done == "paused" { "" } else { caveat(&policy) });
                Request { object, key, value: value.clone(), result }
            };
            anyhow::Ok(which.find(&client, target).await?.into_iter().map(request).collect())
        };
        let requests: Vec<_> = match &self.command {
            Command::Pause(which) => steer(which, annotation::PAUSED, json!("true"), "paused").await?,
            Command::Resume(which) => steer(which, annotation::PAUSED, Value::Null, "resumed").await?,
            Command::Retry(which) => {
                steer(which, annotation::RETRY, json!(Timestamp::now()), "retried").await?
            }
            Command::Start { nodes } => start(&client, nodes).await?,
        };
        let mut done = Done(Vec::new());
        let annotate_all = async {
            for Request { object, key, value, result } in requests {
                let patch = json!({"metadata": {"annotations": {key: value}}});
                let reply = client.merge::<IgnoredAny>(&object, &patch).await;
                reply.with_context(|| format!("cannot annotate {object}"))?;
                done.0.push(Steered { object: object.to_string(), result });
            }
            Ok(())
        };
        // What was done before a failure is still told.
        let outcome = annotate_all.await;
        self.output.print(&done).and(outcome)
    }
}

/// An annotation to write, and what to say once it is written.
struct Request {
    object: Key,
    key: &'static str,
    value: Value,
    result: String,
}

fn caveat(policy: &Policy) -> &'static str {
    let spec = &policy.spec.0;
    let is_paused = [&spec["driver"], spec].iter().any(|part| part["upgradePolicy"]["paused"] == true);
    if is_paused { ", but its spec still says upgradePolicy.paused" } else { "" }
}

impl Policies {
    async fn find(&self, client: &Client, target: &Target) -> anyhow::Result<Vec<(Key, Policy)>> {
        let mut found = cluster::policies(client).await?;
        found.retain(|(key, policy)| {
            target.covers(key, policy)
                && match &self.policy {
                    Some(name) => key.name == *name,
                    None => policy.common_status().rollout.is_some(),
                }
        });
        match &self.policy {
            Some(name) if found.is_empty() => bail!("there is no policy named {name:?}{}", target.place()),
            None if found.is_empty() => bail!("no policy manages a driver{}", target.place()),
            _ => Ok(found),
        }
    }
}

/// Every node is checked before any is started.
async fn start(client: &Client, nodes: &[String]) -> anyhow::Result<Vec<Request>> {
    let mut requests = Vec::new();
    for name in nodes {
        let key = Key::new(Kind::Node, "", name);
        let node: Seen<Node> = client.get(&key).await.with_context(|| format!("cannot read {key}"))?;
        let mut drivers = VENDORS.iter().map(|vendor| &vendor.driver);
        let names = drivers.find(|names| node.record.labels.has(names.pin_label));
        let names = names.with_context(|| format!("node {name} has no driver that this operator manages"))?;
        ensure!(node.record.ready, "node {name} is not Ready");
        ensure!(
            !node.record.labels.is_true(names.skip_label),
            "node {name} has the label {}=true",
            names.skip_label
        );
        let state = node.record.annotations.get(names.state_annotation);
        ensure!(
            state.is_none_or(|text| State::parse(text).is_some()),
            "annotation {} of node {name} cannot be read; `gpu-operator status {name}` says what to do",
            names.state_annotation
        );
        let result = "will start as soon as the budget allows".into();
        requests.push(Request { object: key, key: names.requested_annotation, value: json!("true"), result });
    }
    Ok(requests)
}

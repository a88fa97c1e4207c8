//! `gpu-operator render`, and the inputs that it shares with `images`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::ensure;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::cluster::Target;
use super::described::Described;
use super::install::{Install, assumed_namespace};
use super::manifest::{Finding, Level, Manifests, insist};
use super::output::{self, Format, Output};
use super::snapshot::Snapshot;
use crate::action::Action;
use crate::fleet::{APPLIED, Key};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Input {
    /// A manifest, a directory of them, or - for standard input. Nodes, ConfigMaps and Secrets in it are used
    #[arg(short, long = "filename", value_name = "FILE", required_unless_present = "live")]
    files: Vec<PathBuf>,
    /// A kind of node, such as os=rhel:9.4,kernel=5.14.0-427.el9.x86_64,runtime=cri-o; may be repeated
    #[arg(long = "node", value_name = "DESCRIPTION", value_parser = Described::parse, conflicts_with = "live")]
    nodes: Vec<Described>,
    /// Use the cluster's nodes, policies and settings
    #[arg(long)]
    live: bool,
    /// The operator's own image [default: the cluster's, or gpu-operator:VERSION]
    #[arg(long, value_name = "IMAGE")]
    operator_image: Option<String>,
}

impl Input {
    /// The fleet with the manifests applied.
    pub async fn snapshot(&self, target: &Target) -> anyhow::Result<Snapshot> {
        ensure!(self.live || !target.names_a_cluster(), "no cluster is read without --live");
        let mut snapshot = match self.live {
            true => super::diff::applied(&target.connect().await?, target, &self.files, true).await?.0,
            false => self.offline(target)?,
        };
        let has_policy = snapshot.fleet.policies.iter().next().is_some();
        ensure!(has_policy, "there is no ClusterPolicy, NVIDIADriver or DeviceConfig in the input");
        if let Some(image) = &self.operator_image {
            snapshot.installs.iter_mut().for_each(|install| install.image.clone_from(image));
        }
        Ok(snapshot)
    }

    fn offline(&self, target: &Target) -> anyhow::Result<Snapshot> {
        let Manifests { items, mut findings } = Manifests::read(&self.files, assumed_namespace(target))?;
        let mut snapshot = Snapshot::new(Install::assumed(target));
        let fleet = &mut snapshot.fleet;
        findings.extend(items.iter().flat_map(|manifest| manifest.apply(fleet, Timestamp::UNIX_EPOCH)));
        insist(&findings)?;
        self.nodes.iter().for_each(|node| node.add_to(fleet));
        let note = |message| anstream::eprintln!("{}", Finding::new(Level::Note, message));
        if fleet.nodes.iter().next().is_none() && fleet.policies.iter().next().is_some() {
            Described::default().add_to(fleet);
            note(format!("assuming --node {}", Described::default().summary()));
        }
        for source in snapshot.assume_references(&items) {
            note(format!("assuming {source}; add it with -f for exact mounts and hashes"));
        }
        Ok(snapshot)
    }
}

/// Prints what keeps a part of the policies from being rendered, and says whether all of them were.
pub fn is_whole(snapshot: &Snapshot) -> bool {
    let problems = super::diff::problems(snapshot);
    problems.iter().for_each(|problem| anstream::eprintln!("{}", Finding::new(Level::Error, problem)));
    problems.is_empty()
}

impl Args {
    pub async fn execute(self, target: &Target) -> anyhow::Result<bool> {
        let mut snapshot = self.input.snapshot(target).await?;
        let objects = objects(&mut snapshot);
        if self.output.format == Some(Format::Json) {
            let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
            output::write(format!("{list:#}\n"))?;
        } else {
            let documents =
                objects.iter().map(|object| Ok(format!("---\n{}", serde_saphyr::to_string(object)?)));
            output::write(documents.collect::<anyhow::Result<String>>()?)?;
        }
        Ok(is_whole(&snapshot))
    }
}

fn objects(snapshot: &mut Snapshot) -> Vec<Value> {
    // An object that is already as it should be would not be in the plan.
    let ours = snapshot.fleet.objects.iter().filter(|(_, object)| object.is_ours());
    for key in ours.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
        snapshot
            .fleet
            .objects
            .amend(&key, |object| drop(object.annotations.insert(APPLIED.into(), String::new())));
    }
    let applies = snapshot.plan(Timestamp::now()).actions.into_iter().filter_map(|action| match action {
        Action::Apply { key, body, .. } => Some((key, without_owners(body))),
        _ => None,
    });
    applies.collect::<BTreeMap<Key, _>>().into_values().collect()
}

/// Only a cluster can give the owners' UIDs, and the hash covers those.
fn without_owners(mut body: Value) -> Value {
    body["metadata"]["annotations"].as_object_mut().map(|annotations| annotations.remove(APPLIED));
    if let Some(metadata) = body["metadata"].as_object_mut() {
        metadata.retain(|field, value| field != "ownerReferences" && *value != json!({}));
    }
    body
}

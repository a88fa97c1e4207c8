//! `gpu-operator diff`. It only reads.

mod effects;
mod text;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use effects::{Effects, problems};

use super::cluster::Target;
use super::manifest::{Manifests, insist};
use super::output::Output;
use super::snapshot::Snapshot;
use crate::controller::client::Client;
use crate::fleet::{Fleet, Key, Kind, Object, Record, Seen, Source};

#[derive(clap::Args)]
pub struct Args {
    /// A manifest, a directory of them, or - for standard input
    #[arg(short, long = "filename", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Take each manifest as the whole object, where `kubectl apply` would keep fields that others set
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Diff {
    edits: Vec<Edit>,
    #[serde(flatten)]
    effects: Effects,
}

/// An object that a manifest makes or changes.
#[derive(Serialize)]
pub struct Edit {
    object: String,
    new: bool,
    /// Names only, as values may be secret.
    fields: Vec<String>,
}

impl Args {
    pub async fn execute(self, target: &Target) -> anyhow::Result<bool> {
        let client = target.connect().await?;
        let (mut snapshot, edits) = applied(&client, target, &self.files, self.replace).await?;
        let effects = match edits.is_empty() {
            true => Effects::default(),
            false => Effects::work_out(&client, &mut snapshot, Timestamp::now()).await?,
        };
        let diff = Diff { edits, effects };
        self.output.print(&diff)?;
        Ok(diff.edits.is_empty())
    }
}

/// The cluster as it would be just after the files were applied.
pub async fn applied(
    client: &Client,
    target: &Target,
    files: &[PathBuf],
    replace: bool,
) -> anyhow::Result<(Snapshot, Vec<Edit>)> {
    let namespace = target.namespace.as_deref().unwrap_or(client.reader.default_namespace());
    let Manifests { mut items, mut findings } = Manifests::read(files, namespace)?;
    items.retain(|manifest| manifest.key.kind != Kind::Node);
    let mut snapshot = Snapshot::load(client, target, &items).await?;
    let mut edits = Vec::new();
    for manifest in &mut items {
        let (key, fleet) = (manifest.key.clone(), &mut snapshot.fleet);
        let before = match client.get::<Value>(&key).await {
            Ok(live) => {
                // A ConfigMap may be in a namespace that was not read.
                if !key.kind.is_policy() {
                    Object::observe(fleet, key.kind, Seen::deserialize(&live)?, Source::Watch);
                }
                manifest.merge_into(live, replace);
                outline(fleet, &key)
            }
            Err(error) if error.code() == Some(404) => Value::Null,
            Err(error) => return Err(error).context(format!("cannot read {key}")),
        };
        findings.extend(manifest.apply(fleet, Timestamp::now()));
        let (after, mut fields) = (outline(fleet, &key), Vec::new());
        if before != after {
            if !before.is_null() {
                differences(&before, &after, "", &mut fields);
            }
            edits.push(Edit { object: key.to_string(), new: before.is_null(), fields });
        }
    }
    insist(&findings)?;
    ensure!(files.is_empty() || !items.is_empty(), "there is no policy, ConfigMap or Secret in the input");
    Ok((snapshot, edits))
}

/// As much of an object as the operator goes by.
fn outline(fleet: &Fleet, key: &Key) -> Value {
    match (fleet.policies.get(key), fleet.objects.get(key)) {
        (Some(policy), _) => json!({"metadata": {"annotations": policy.annotations}, "spec": policy.spec.0}),
        (_, Some(source)) => json!({"data": source.digest}),
        _ => Value::Null,
    }
}

fn differences(before: &Value, after: &Value, at: &str, found: &mut Vec<String>) {
    let names: BTreeSet<_> =
        [before, after].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).collect();
    if names.is_empty() && before != after {
        found.push(at.trim_start_matches('.').to_owned());
    }
    for name in names {
        differences(&before[name], &after[name], &format!("{at}.{name}"), found);
    }
}

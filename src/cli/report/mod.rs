//! `gpu-operator report`. It asks for no Secret and no ConfigMap.

mod redact;
mod sample;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use kube::api::{ListParams, LogParams};
use kube::core::Request;
use serde_json::{Value, json};

use redact::Redactor;
use sample::Sample;

use super::cluster::{Target, for_each, policy_kinds};
use super::install::{Install, server_version};
use super::{output, status};
use crate::controller::client::{Client, Error, collection};
use crate::fleet::{Key, Kind};
use crate::stack::to_json;

const LOG_LINES: i64 = 5000;

#[derive(clap::Args)]
pub struct Args {
    /// The archive to write, or - for standard output [default: gpu-operator-report-TIME.tar.gz]
    file: Option<PathBuf>,
}

/// A cluster in trouble is the usual case, so what cannot be read is noted and the rest is kept.
struct Report<'a> {
    client: &'a Client,
    /// Each file's contents; a string is written as it is.
    files: BTreeMap<String, Value>,
    /// The objects of each list, as JSON text, which takes far less memory.
    lists: BTreeMap<String, Vec<String>>,
    /// Where operands run.
    namespaces: BTreeSet<String>,
    /// The operator's pods.
    operators: Vec<Key>,
    missing: Vec<String>,
    redactor: Redactor,
}

impl Args {
    pub async fn execute(self, target: &Target) -> anyhow::Result<()> {
        let now = Timestamp::now();
        let name = format!("gpu-operator-report-{}", now.strftime("%Y%m%d-%H%M%S"));
        let path = self.file.unwrap_or_else(|| format!("{name}.tar.gz").into());
        let is_piped = path == Path::new("-");
        ensure!(!(is_piped && std::io::stdout().is_terminal()), "an archive is not written to a terminal");
        let client = target.connect().await?;
        let mut report = Report {
            client: &client,
            files: BTreeMap::new(),
            lists: BTreeMap::new(),
            namespaces: BTreeSet::new(),
            operators: Vec::new(),
            missing: Vec::new(),
            redactor: Redactor::default(),
        };
        report.collect(target).await?;
        report.missing.iter().for_each(output::warn);
        let archive = report.pack(&name, now)?;
        if is_piped {
            return output::write(archive);
        }
        let written = File::create_new(&path).and_then(|mut file| file.write_all(&archive));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        output::write(format!("{}\n", path.display()))
    }
}

impl Report<'_> {
    async fn collect(&mut self, target: &Target) -> anyhow::Result<()> {
        let server = server_version(self.client).await?;
        let versions = json!({"cli": env!("CARGO_PKG_VERSION"), "kubernetes": server["gitVersion"]});
        self.files.insert("versions.json".into(), versions);
        match status::overview(self.client, target).await {
            Ok(overview) => drop(self.files.insert("status.json".into(), to_json(overview))),
            Err(error) => self.missing.push(format!("status.json: {error:#}")),
        }
        let installs = Install::find(self.client, target).await.unwrap_or_else(|_| Install::assumed(target));
        self.namespaces.extend(installs.into_iter().map(|install| install.namespace));
        for kind in policy_kinds().chain([Kind::Node]) {
            self.add(kind.plural(), collection(&Key::new(kind, "", "")), "", kind.is_policy()).await;
        }
        self.add("node-events", Request::new("/api/v1/events"), "involvedObject.kind=Node", false).await;
        for namespace in self.namespaces.clone() {
            for (api, plural) in [
                ("apis/apps/v1", "deployments"),
                ("apis/apps/v1", "daemonsets"),
                ("api/v1", "events"),
                ("api/v1", "pods"),
            ] {
                let from = Request::new(format!("/{api}/namespaces/{namespace}/{plural}"));
                self.add(&format!("{namespace}/{plural}"), from, "", false).await;
            }
        }
        for pod in std::mem::take(&mut self.operators) {
            self.add_log(pod).await;
        }
        Ok(())
    }

    async fn add(&mut self, name: &str, from: Request, fields: &str, is_policy: bool) {
        let (name, mut objects, mut sample) = (format!("{name}.json"), Vec::new(), Sample::default());
        let take = |mut object: Value| {
            // A node's cached images name users' work.
            object.get_mut("status").and_then(Value::as_object_mut).map(|status| status.remove("images"));
            self.redactor.object(&mut object, is_policy);
            let [namespace, name] = ["namespace", "name"].map(|field| object["metadata"][field].as_str());
            self.namespaces.extend(namespace.filter(|_| is_policy).map(str::to_owned));
            if object["spec"]["containers"][0]["name"] == "gpu-operator" {
                self.operators.extend(
                    namespace.zip(name).map(|(namespace, name)| Key::new(Kind::Pod, namespace, name)),
                );
            }
            objects.extend(sample.keeps(&object).then(|| object.to_string()));
        };
        match for_each(self.client, from, ListParams::default().fields(fields), take).await {
            Err(error) => {
                self.missing.extend((error.code() != Some(404)).then(|| format!("{name}: {error}")))
            }
            Ok(()) => {
                self.missing.extend(sample.left_out().map(|what| format!("{name}: {what}")));
                self.lists.insert(name, objects);
            }
        }
    }

    /// Only the operator's, as a vendor's program may print what it was given.
    async fn add_log(&mut self, pod: Key) {
        let name = format!("{}/{}.log", pod.namespace, pod.name);
        let params = LogParams {
            container: Some("gpu-operator".into()),
            tail_lines: Some(LOG_LINES),
            ..LogParams::default()
        };
        let read = async {
            let reply = self.client.reader.request_text(collection(&pod).logs(&pod.name, &params)?);
            anyhow::Ok(
                tokio::time::timeout(std::time::Duration::from_secs(20), reply)
                    .await?
                    .map_err(Error::from)?,
            )
        };
        match read.await {
            Ok(log) => drop(self.files.insert(name, log.into())),
            Err(error) => self.missing.push(format!("{name}: {error}")),
        }
    }

    fn pack(mut self, directory: &str, now: Timestamp) -> anyhow::Result<Vec<u8>> {
        self.files.insert("missing.json".into(), json!(self.missing));
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        let mut append = |name: String, text: String| {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            header.set_mtime(now.as_second().try_into()?);
            anyhow::Ok(archive.append_data(&mut header, format!("{directory}/{name}"), text.as_bytes())?)
        };
        let scrubbed = |mut contents: Value| {
            self.redactor.scrub(&mut contents);
            contents.as_str().map_or_else(|| format!("{contents:#}\n"), str::to_owned)
        };
        for (name, contents) in self.files {
            append(name, scrubbed(contents))?;
        }
        for (name, objects) in self.lists {
            let objects = objects.into_iter().map(|text| serde_json::from_str(&text).map(scrubbed));
            append(name, format!("[\n{}]\n", objects.collect::<Result<Vec<_>, _>>()?.join(",")))?;
        }
        Ok(archive.into_inner()?.finish()?)
    }
}

//! Gives each sample to the program that would read it.

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use gpu_operator::agent::discovery::Host;
use serde_json::{Value, json};
use testbed::{Machine, Tools};

use crate::rules::{PARTS, Rule, Sample};
use crate::{BINARY, ROOT, all_pass};

#[test]
fn every_sample_is_accepted_and_has_an_effect() -> Result<()> {
    all_pass(PARTS.iter().filter_map(|part| match part.rule {
        Some(Rule::Sample(sample)) => Some((&part.block.place, read(sample, &part.text))),
        _ => None,
    }))
}

fn read(sample: Sample, text: &str) -> Result<()> {
    match sample {
        Sample::Policy(kinds) => kinds.iter().try_for_each(|kind| check(&policy(kind, text))),
        Sample::Values => template(text).map(drop),
        Sample::SpecAndValues => {
            let rendered = template(text)?;
            let rendered = rendered.iter().find(|object| object["kind"] == "ClusterPolicy");
            let spec = &rendered.context("the chart renders no policy")?["spec"];
            ensure!(includes(spec, &serde_saphyr::from_str(text)?), "as values, {text} gives {spec}");
            Ok(())
        }
        Sample::Mapping => {
            let policy =
                policy("ClusterPolicy", "remediationWorkflow: {enable: true, config: {name: faults}}");
            let (metadata, data) = (json!({"name": "faults"}), json!({"workflow": text}));
            let mapping =
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
            check(&format!("{policy}\n---\n{mapping}"))
        }
        Sample::FeatureFile => publish(text),
        Sample::Rust => parse_rust(text),
    }
}

/// Completes a sample as text, so that a number or a repeated key reaches `check` as it was written.
fn policy(kind: &str, text: &str) -> String {
    let version = if kind == "DeviceConfig" { "amd.com/v1alpha1" } else { "nvidia.com/v1" };
    let head = format!("apiVersion: {version}\nkind: {kind}\nmetadata: {{name: sample}}\n");
    match text.split(':').next() {
        Some("apiVersion") => text.into(),
        Some("spec") => head + text,
        _ => format!("{head}spec:\n  {}", text.replace('\n', "\n  ")),
    }
}

fn check(manifests: &str) -> Result<()> {
    let said = feed(Command::new(BINARY).env_clear().args(["check", "-f", "-"]), manifests)?;
    ensure!(!said.contains("warning") && !said.contains("no effect"), "{said}");
    Ok(())
}

fn template(values: &str) -> Result<Vec<Value>> {
    let mut helm = Command::new(&Tools::find()?.helm);
    helm.env("GOGC", "off").current_dir(ROOT).args([
        "template",
        "charts/gpu-operator",
        "--set=strictValues=true",
        "--values=-",
    ]);
    Ok(serde_saphyr::from_multiple(&feed(&mut helm, values)?)?)
}

fn includes(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(key, field)| includes(&whole[key], field)),
        _ => whole == part,
    }
}

/// The agent, as the chart sets it up, must make a label of each line that is no comment.
fn publish(text: &str) -> Result<()> {
    let machine = Machine::new("")?;
    let prefixes =
        fs::read_to_string(Path::new(ROOT).join("charts/gpu-operator/files/discovery-labels.yaml"))?;
    let label_prefixes = serde_saphyr::from_str(&prefixes)?;
    let host = Host { root: machine.root().into(), proc: machine.path("proc"), label_prefixes };
    let now = "2026-01-01T00:00:00Z".parse()?;
    let before = host.scan(now).labels.len();
    machine.write("etc/kubernetes/node-feature-discovery/features.d/sample", text)?;
    let (found, wanted) = (host.scan(now), text.lines().filter(|line| !line.starts_with('#')).count());
    ensure!(found.warnings.is_empty() && found.labels.len() == before + wanted, "{:?}", found.warnings);
    Ok(())
}

/// A snippet cannot be compiled alone. It must read as items, statements or the fields of a struct.
fn parse_rust(text: &str) -> Result<()> {
    let parse = |source: String| feed(Command::new("rustfmt").arg("--edition=2024"), &source);
    parse(format!("fn snippet() {{\n{text}}}"))
        .or_else(|_| parse(format!("struct Snippet {{\n{text}}}")))
        .map(drop)
}

fn feed(command: &mut Command, input: &str) -> Result<String> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    let output = command.stdin(file).output().with_context(|| format!("run {command:?}"))?;
    let said = String::from_utf8(output.stdout)?;
    ensure!(output.status.success(), "{said}{}", String::from_utf8_lossy(&output.stderr));
    Ok(said)
}

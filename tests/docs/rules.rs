//! What each block is, and so which test takes it.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};

use crate::all_pass;
use crate::page::{Block, PAGES};

/// How a command or sample starts, and why it cannot run here.
const NOT_RUN: &[(&str, &str)] = &[
    (".ci/run", "it would run this test again"),
    ("docker push ", "it needs a registry"),
    ("apt-get install ", "it changes the machine and needs the network"),
    ("mokutil ", "it needs a node's firmware"),
    ("kubectl apply -f docs/examples/argocd/", "it needs Argo CD's CRD; tests/chart renders its values"),
    ("kubectl delete subscription,", "it needs OLM's CRDs"),
    ("# In a NodePool", "it needs Karpenter's CRD"),
    ("stateDiagram-v2", "it is a drawing"),
];

/// What the YAML of a page or section is part of. The first that fits counts.
const YAML: &[(&str, Sample)] = &[
    ("docs/amd", Sample::Policy(&["DeviceConfig"])),
    ("docs/discovery.md#cluster-autoscaler", Sample::Values),
    ("docs/nvidia.md", Sample::SpecAndValues),
    ("docs/repair.md#the-mapping", Sample::Mapping),
    ("docs/repair.md", Sample::Policy(&["ClusterPolicy", "DeviceConfig"])),
    ("docs/upgrades.md", Sample::Policy(&["ClusterPolicy"])),
];

pub static PARTS: LazyLock<Vec<Part>> =
    LazyLock::new(|| PAGES.iter().flat_map(|page| &page.blocks).flat_map(parts).collect());

/// One sample, or one command of a block.
pub struct Part {
    pub block: &'static Block,
    pub text: String,
    pub rule: Option<Rule>,
}

#[derive(PartialEq)]
pub enum Rule {
    NotRun,
    Build,
    /// A command, with its output if the page shows that.
    Shell(Option<String>),
    Sample(Sample),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sample {
    /// A policy of each of these kinds, or its spec.
    Policy(&'static [&'static str]),
    Values,
    /// Helm values that become the spec of a ClusterPolicy. `tests/nvidia` tries them as a spec.
    SpecAndValues,
    Mapping,
    FeatureFile,
    Rust,
}

fn parts(block: &'static Block) -> Vec<Part> {
    let part = |text: &str, rule| {
        let is_listed = NOT_RUN.iter().any(|(start, _)| text.starts_with(start));
        Part { block, text: text.into(), rule: if is_listed { Some(Rule::NotRun) } else { rule } }
    };
    let command = |text: &str, output: Option<&str>| {
        part(text, Some(if is_build(text) { Rule::Build } else { Rule::Shell(output.map(Into::into)) }))
    };
    let sample = match block.language.as_str() {
        "sh" => {
            let joined = block.text.replace("\\\n", "").replace("|\n", "|");
            let lines = joined.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
            return lines.map(|line| command(line, None)).collect();
        }
        "console"
            if let Some((text, output)) =
                block.text.strip_prefix("$ ").and_then(|it| it.split_once('\n')) =>
        {
            return vec![command(text, Some(output))];
        }
        "yaml" => YAML.iter().find(|(place, _)| block.place.starts_with(place)).map(|(_, sample)| *sample),
        "text" if block.place.ends_with("#from-featuresd") => Some(Sample::FeatureFile),
        "rust" => Some(Sample::Rust),
        _ => None,
    };
    vec![part(&block.text, sample.map(Rule::Sample))]
}

/// Whether it calls make or cargo, after any variables that it sets.
pub fn is_build(command: &str) -> bool {
    matches!(command.split(' ').find(|word| !word.contains('=')), Some("make" | "cargo"))
}

#[test]
fn every_block_has_a_rule() -> Result<()> {
    let check = |part: &Part| match part.rule {
        Some(_) => Ok(()),
        None => bail!("tests/docs/rules.rs has no rule for this {:?} block", part.block.language),
    };
    all_pass(PARTS.iter().map(|part| (&part.block.place, check(part))))
}

#[test]
fn every_exception_and_rule_is_used() -> Result<()> {
    for (start, reason) in NOT_RUN {
        ensure!(PARTS.iter().any(|part| part.text.starts_with(start)), "no page has {start:?} ({reason})");
    }
    for &(place, sample) in YAML {
        let fits =
            |part: &Part| part.block.place.starts_with(place) && part.rule == Some(Rule::Sample(sample));
        ensure!(PARTS.iter().any(fits), "{place} has no YAML");
    }
    Ok(())
}

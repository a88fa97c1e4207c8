//! Checks manifests offline: by the schema, and then by what the operator makes of them.

use std::path::PathBuf;

use jiff::Timestamp;

use super::Verdict;
use crate::cli::cluster::Target;
use crate::cli::described::Described;
use crate::cli::install::{Install, assumed_namespace};
use crate::cli::manifest::{Finding, Level, Manifest, Manifests};
use crate::cli::snapshot::Snapshot;
use crate::fleet::Kind;
use crate::nvidia::ONLY_FOR_OPENSHIFT;

pub fn check(paths: &[PathBuf], target: &Target) -> anyhow::Result<Verdict> {
    let manifests = Manifests::read(paths, assumed_namespace(target))?;
    let mut verdict = Verdict { findings: manifests.findings.clone(), ..Verdict::default() };
    for policy in manifests.policies() {
        verdict.checked.push(policy.key.to_string());
        verdict.findings.extend(judge(policy, &manifests.items, target));
    }
    if verdict.checked.is_empty() && !verdict.findings.iter().any(Finding::is_error) {
        let message = "there is no ClusterPolicy, NVIDIADriver or DeviceConfig in the input";
        verdict.findings.push(Finding::new(Level::Error, message));
    }
    Ok(verdict)
}

/// Each policy is judged by itself, as those of one directory may be for different clusters.
fn judge(policy: &Manifest, all: &[Manifest], target: &Target) -> Vec<Finding> {
    let mut snapshot = Snapshot::new(Install::assumed(target));
    let refusals = policy.apply(&mut snapshot.fleet, Timestamp::UNIX_EPOCH);
    if !refusals.is_empty() {
        return refusals;
    }
    let sources = all.iter().filter(|manifest| matches!(manifest.key.kind, Kind::ConfigMap | Kind::Secret));
    let mut findings: Vec<_> =
        sources.flat_map(|source| source.apply(&mut snapshot.fleet, Timestamp::UNIX_EPOCH)).collect();
    Described::default().add_to(&mut snapshot.fleet);
    for source in snapshot.assume_references(all) {
        let message = format!("{} {} must exist where the operands run", source.kind.name(), source.name);
        findings.push(policy.finding(Level::Note, "spec", &message));
    }
    for stack in snapshot.stacks().flat_map(|(_, all)| all.stacks) {
        // What is wrong with the made-up node says nothing of the user's.
        let problems = stack.problems.iter().filter(|problem| problem.node.is_none());
        findings.extend(problems.map(|problem| policy.finding(Level::Error, "spec", &problem.message)));
        findings.extend(stack.not_in_effect.iter().map(|entry| {
            let (field, cause) = entry.split_at(entry.find(' ').unwrap_or(entry.len()));
            let is_for_openshift =
                field.strip_prefix("spec.").is_some_and(|it| ONLY_FOR_OPENSHIFT.contains(&it));
            let elsewhere = if is_for_openshift { " outside OpenShift" } else { "" };
            policy.finding(Level::Note, field, &format!("has no effect{elsewhere}{cause}"))
        }));
    }
    findings
}

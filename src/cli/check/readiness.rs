//! Checks a cluster: what the operator needs of it, and what would stall there.

use anyhow::Context;
use jiff::Timestamp;
use kube::api::{GetParams, ListParams};
use kube::core::Request;
use serde_json::Value;

use super::Verdict;
use crate::cli::cluster::{Target, policy_kinds};
use crate::cli::diff::Effects;
use crate::cli::install::{container, deployments, is_ours, server_version};
use crate::cli::manifest::{Finding, Level, schema};
use crate::cli::output::count;
use crate::cli::snapshot::Snapshot;
use crate::controller::client::{Client, resource};
use crate::fleet::discovery::PREFIX;
use crate::fleet::{Key, Kind};

/// The CRDs' rules and the agent's admission policy need it.
const OLDEST_MINOR: u32 = 30;
const POD_SECURITY: &str = "pod-security.kubernetes.io/enforce";

pub async fn check(target: &Target) -> anyhow::Result<Verdict> {
    let client = target.connect().await?;
    let mut findings = Vec::from_iter(version(&client).await?);
    let mut snapshot = Snapshot::load(&client, target, &[]).await?;
    for kind in policy_kinds() {
        findings.extend(crd(&client, kind).await?);
    }
    let all_deployments = deployments(&client, "", ListParams::default()).await?;
    findings.extend(all_deployments.iter().filter_map(vendors_controller));
    findings.extend(operators(&snapshot));
    findings.extend(policies(&snapshot));
    findings.extend(super::takeover::assume(&mut snapshot));
    let checked = snapshot.fleet.policies.iter().map(|(key, _)| key.to_string()).collect();
    let mut changes = Effects::work_out(&client, &mut snapshot, Timestamp::now()).await?;
    findings.extend(changes.problems.drain(..).map(|problem| Finding::new(Level::Error, problem)));
    Ok(Verdict { checked, findings, changes: Some(changes), ..Verdict::default() })
}

async fn version(client: &Client) -> anyhow::Result<Option<Finding>> {
    let version = server_version(client).await?;
    let minor: u32 = version["minor"].as_str().unwrap_or_default().trim_end_matches('+').parse()?;
    let message = format!("Kubernetes 1.{minor} is older than 1.{OLDEST_MINOR}, which the CRDs' rules need");
    Ok((minor < OLDEST_MINOR).then(|| Finding::new(Level::Error, message)))
}

async fn crd(client: &Client, kind: Kind) -> anyhow::Result<Option<Finding>> {
    const MEND: &str = "`gpu-operator crds | kubectl apply --server-side --force-conflicts -f -`";
    let name = format!("{}.{}", kind.plural(), resource(kind).group);
    let all = Request::new("/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
    Ok(match client.send::<Value>(all.get(&name, &GetParams::default())).await {
        Ok(found) if same(schema::of_spec(&found), schema::of_spec(schema::crd(kind))) => None,
        Ok(_) => Some(Finding::new(Level::Warning, format!("CRD {name} is not this version's; run {MEND}"))),
        Err(error) if error.code() == Some(404) => {
            Some(Finding::new(Level::Note, format!("CRD {name} is not installed; the chart brings it")))
        }
        Err(error) => return Err(error).context(format!("cannot read CRD {name}")),
    })
}

/// The API server writes a bound of 1.0 as 1.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        _ => a == b,
    }
}

fn vendors_controller(deployment: &Value) -> Option<Finding> {
    let image = container(deployment)["image"].as_str()?;
    let program = image.rsplit('/').next()?.split([':', '@']).next()?;
    let is_vendors = ["gpu-operator", "amd-gpu-operator"].contains(&program) && !is_ours(deployment);
    let (namespace, name) =
        (deployment["metadata"]["namespace"].as_str()?, deployment["metadata"]["name"].as_str()?);
    let message = format!(
        "Deployment {namespace}/{name} runs a vendor's controller ({image}), which must not run beside ours"
    );
    (is_vendors && deployment["spec"]["replicas"] != 0).then(|| Finding::new(Level::Warning, message))
}

fn operators(snapshot: &Snapshot) -> Vec<Finding> {
    let mut findings = Vec::new();
    for install in &snapshot.installs {
        let (vendor, namespace) = (install.vendor.name, &install.namespace);
        if install.deployment.is_none() {
            findings.push(Finding::new(Level::Note, format!("the operator is not installed for {vendor}")));
        } else if !install.is_running() {
            let message = format!("the operator's Deployment in {namespace} has no available pod");
            findings.push(Finding::new(Level::Error, message));
        }
        let found = snapshot.fleet.objects.get(&Key::new(Kind::Namespace, "", namespace));
        if let Some(level) = found.and_then(|it| it.labels.get(POD_SECURITY)).filter(|it| *it != "privileged")
        {
            let message =
                format!("namespace {namespace} has {POD_SECURITY}={level}, and operands need privileged");
            findings.push(Finding::new(Level::Error, message));
        }
    }
    let nodes = snapshot.fleet.nodes.iter();
    let unknown = nodes.filter(|(_, node)| node.labels.with_prefix(PREFIX).next().is_none()).count();
    if unknown > 0 {
        let message =
            format!("neither the agent nor Node Feature Discovery has labelled {}", count(unknown, "node"));
        findings.push(Finding::new(Level::Note, message));
    }
    findings
}

fn policies(snapshot: &Snapshot) -> Vec<Finding> {
    let mut findings = Vec::new();
    for stack in snapshot.stacks().flat_map(|(_, all)| all.stacks) {
        if stack.nodes.is_empty() && stack.problems.is_empty() {
            findings.push(Finding::new(Level::Note, format!("{} serves no node", stack.key)));
        }
        let inert = stack.not_in_effect.iter().map(|field| format!("{}: {field} has no effect", stack.key));
        findings.extend(inert.map(|message| Finding::new(Level::Note, message)));
    }
    findings
}

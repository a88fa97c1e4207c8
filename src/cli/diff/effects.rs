//! What the operator would go on to do, from a fleet as it stands.

use std::collections::BTreeMap;

use anyhow::Context;
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use kube::api::ListParams;
use serde::Serialize;

use crate::action::{Action, Draft};
use crate::cli::cluster::list_of;
use crate::cli::install::Install;
use crate::cli::snapshot::Snapshot;
use crate::controller::client::Client;
use crate::controller::survey;
use crate::fleet::{Fleet, Kind, Name, RawWorkload};
use crate::rollout::adopt;
use crate::rollout::forecast::{Forecast, forecast, removals};
use crate::stack::{DriverIdentity, NodePatch, Operand, Stack, Stacks};

const SURVEYS_IN_FLIGHT: usize = 16;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Effects {
    pub created: Vec<String>,
    pub updated: Vec<String>,
    pub deleted: Vec<String>,
    /// By DaemonSet. Drivers are not among them.
    pub operands: BTreeMap<String, Churn>,
    /// By policy.
    pub drivers: BTreeMap<String, Forecast>,
    /// Nodes that lose their driver once nothing uses it.
    pub driver_removals: Vec<Name>,
    /// What would stall a policy.
    pub problems: Vec<String>,
}

/// Counts of an operand's pods.
#[derive(Default, PartialEq, Serialize)]
pub struct Churn {
    pub start: usize,
    pub restart: usize,
    pub stop: usize,
}

impl Effects {
    pub async fn work_out(client: &Client, snapshot: &mut Snapshot, now: Timestamp) -> anyhow::Result<Self> {
        survey_nodes_to_upgrade(client, snapshot, now).await?;
        let mut effects = Self::default();
        for (install, Stacks { stacks, patches, .. }) in stacks(snapshot) {
            for stack in &stacks {
                let churn = |operand: &Operand| (operand.name.clone(), churn(stack, operand, &patches));
                effects.operands.extend(stack.operands.iter().map(churn));
            }
            let names = &install.vendor.driver;
            effects
                .drivers
                .extend(stacks.iter().map(|stack| (stack.key.to_string(), forecast(names, stack, now))));
            effects.driver_removals.extend(removals(names, &stacks, &snapshot.fleet).into_iter().cloned());
        }
        let plan = snapshot.plan(now);
        plan.actions.iter().for_each(|action| effects.note(action, &snapshot.fleet));
        effects.operands.retain(|_, churn| *churn != Churn::default());
        effects.drivers.retain(|_, forecast| !forecast.installs.is_empty() || !forecast.upgrades.is_empty());
        for report in &plan.reports {
            let stalled =
                report.status.conditions.iter().filter(|it| it.type_ == "Stalled" && it.status == "True");
            effects
                .problems
                .extend(stalled.map(|condition| format!("{}: {}", report.key, condition.message)));
        }
        Ok(effects)
    }

    fn note(&mut self, action: &Action, fleet: &Fleet) {
        match action {
            Action::Apply { key, .. } if fleet.objects.get(key).is_some() => {
                self.updated.push(key.to_string())
            }
            Action::Apply { key, .. } => self.created.push(key.to_string()),
            Action::Delete { key, .. } => {
                self.deleted.push(key.to_string());
                let is_driver = fleet.objects.get(key).is_some_and(DriverIdentity::is_on);
                if key.kind == Kind::DaemonSet && !is_driver {
                    let pods = fleet.pods.iter().filter(|(_, pod)| pod.belongs_to(&key.namespace, &key.name));
                    self.operands.entry(key.name.clone()).or_default().stop = pods.count();
                }
            }
            _ => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        [&self.created, &self.updated, &self.deleted, &self.problems].iter().all(|list| list.is_empty())
            && self.operands.is_empty()
            && self.drivers.is_empty()
            && self.driver_removals.is_empty()
    }
}

/// What keeps a part of each policy from being rendered.
pub fn problems(snapshot: &Snapshot) -> Vec<String> {
    let stacks = stacks(snapshot).flat_map(|(_, all)| all.stacks);
    let named = |stack: Stack| {
        Vec::from_iter(stack.problems.iter().map(|it| format!("{}: {}", stack.key, it.message)))
    };
    stacks.flat_map(named).collect()
}

/// As the rollout gets them.
fn stacks(snapshot: &Snapshot) -> impl Iterator<Item = (&Install, Stacks<'_>)> {
    snapshot.stacks().map(|(install, mut all)| {
        all.stacks.iter_mut().for_each(|stack| adopt(&install.vendor.driver, stack, &mut Draft::default()));
        (install, all)
    })
}

async fn survey_nodes_to_upgrade(
    client: &Client,
    snapshot: &mut Snapshot,
    now: Timestamp,
) -> anyhow::Result<()> {
    let mut wanted = Vec::new();
    for (install, all) in stacks(snapshot) {
        let names = &install.vendor.driver;
        let turns = all.stacks.iter().flat_map(|stack| forecast(names, stack, now).upgrades);
        wanted.extend(turns.map(|turn| (names, turn.node)));
    }
    // For most of a cluster, one list is cheaper than one for each node.
    let mut listed = BTreeMap::<Name, Vec<RawWorkload>>::new();
    if 2 * wanted.len() > snapshot.fleet.nodes.iter().count() {
        listed.extend(wanted.iter().map(|(_, node)| (node.clone(), Vec::new())));
        let unfinished = ListParams::default().fields(survey::UNFINISHED);
        let everywhere = list_of::<RawWorkload>(client, &(Kind::Pod, String::new()), unfinished).await?;
        for pod in everywhere.into_iter().flatten() {
            if let Some(pods) = listed.get_mut(pod.node()) {
                pods.push(pod);
            }
        }
    }
    let wanted = wanted.into_iter().map(|(names, node)| (names, listed.remove(&node), node));
    let surveys = futures::stream::iter(wanted).map(async |(names, pods, node)| {
        let survey = match pods {
            None => survey::take(client, &names.signs, &node, 0, true).await,
            Some(pods) => survey::of_pods(client, &names.signs, pods, true).await,
        };
        let survey = survey.with_context(|| format!("cannot list the pods of node {node}"))?;
        anyhow::Ok(((names.vendor, node), survey))
    });
    snapshot.fleet.surveys = surveys.buffer_unordered(SURVEYS_IN_FLIGHT).try_collect().await?;
    Ok(())
}

/// What the DaemonSet controller would do, once the nodes have their labels.
fn churn(stack: &Stack, operand: &Operand, patches: &BTreeMap<Name, NodePatch>) -> Churn {
    let (mut churn, unchanged) = (Churn::default(), NodePatch::default());
    for (name, node) in stack.fleet.nodes.iter() {
        let patch = patches.get(name).unwrap_or(&unchanged);
        let is_selected =
            operand.node_selector.iter().all(|(key, value)| patch.label_after(node, key) == Some(value));
        let mut pods = stack.fleet.pods_on(name).map(|(_, pod)| pod);
        match pods.find(|pod| pod.belongs_to(stack.namespace, &operand.name) && !pod.terminating) {
            None => {
                churn.start += usize::from(is_selected && node.taint_against(&operand.tolerations).is_none())
            }
            Some(_) if !is_selected => churn.stop += 1,
            Some(pod) => {
                churn.restart +=
                    usize::from(operand.template.as_ref().is_some_and(|it| *it != pod.origin.hash))
            }
        }
    }
    churn
}

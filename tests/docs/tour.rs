//! Types the docs' commands into one cluster, in an order in which each finds what its page takes for granted.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde_json::{Value, json};
use testbed::policy::{self, NAMESPACE};
use testbed::{Behavior, Cluster, Node, Operator, Options, Vendor};

use crate::rules::{PARTS, Part, Rule};
use crate::shell::Shell;
use crate::{BINARY, ROOT};

const README_UPGRADE: &str = "README.md#before-and-during-an-upgrade";
const POLICY: &str = include_str!("files/policy.yaml");

#[tokio::test]
async fn every_command_works_on_a_cluster() -> Result<()> {
    let mut tour = Tour::start().await?;

    install_and_uninstall(&mut tour).await?;
    switch_and_upgrade(&mut tour).await?;
    install_in_other_ways(&mut tour).await?;

    let left: Vec<_> = tour.left.iter().map(|part| format!("{}: {}", part.block.place, part.text)).collect();
    ensure!(left.is_empty(), "tests/docs/tour.rs does not run {left:#?}");
    Ok(())
}

async fn install_and_uninstall(tour: &mut Tour) -> Result<()> {
    tour.shell.write("policy.yaml", include_str!("files/mistakes.yaml"))?;
    tour.follow("docs/cli.md#check").await?;
    tour.shell.write("policy.yaml", POLICY)?;
    tour.follow("docs/cli.md#render-and-images").await?;

    tour.cluster.add_nodes([Node::nvidia("gpu-1"), Node::amd("amd")]).await?;
    tour.step("docs/install.md#with-helm").await?;
    // This has the garbage collector take up the new kinds now, and not in half a minute.
    tour.cluster.apply_path(format!("{ROOT}/crds/amd.com_remediationworkflowstatuses.yaml")).await?;
    tour.start_operator("nvidia,amd").await?;
    tour.follow("docs/install.md#with-helm").await?;
    tour.follow("docs/install.md#upgrading-the-chart").await?;
    tour.follow("docs/amd-driver.md#signing-for-secure-boot").await?;

    tour.cluster.create_namespace("argocd").await?;
    let metadata = json!({"name": "argocd-cm", "namespace": "argocd"});
    tour.cluster.create([json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})]).await?;
    tour.follow("docs/gitops.md#argo-cd").await?;
    tour.follow("docs/switching.md#with-argo-cd").await?;
    tour.follow("docs/install.md#uninstalling").await
}

/// A release of this chart stands in for the vendor's. `tests/conformance` starts from their recorded ones.
async fn switch_and_upgrade(tour: &mut Tour) -> Result<()> {
    tour.shell.write("amd-values.yaml", "{crds: {defaultCR: {install: false}}, agent: {enabled: false}}")?;
    tour.follow("docs/install.md#with-a-vendors-values-file").await?;
    let mut values = serde_saphyr::from_str::<Value>(POLICY)?["spec"].take();
    values["driver"]["version"] = json!("570.1.1");
    // No container runs in the testbed, so the hook's Job would not end.
    values["upgradeCRD"] = json!(false);
    values["agent"] = json!({"enabled": false});
    tour.shell.write("my-values.yaml", &values.to_string())?;
    tour.follow("docs/switching.md#switching-from-a-vendors-operator").await?;
    tour.cluster.add_nodes([Node::nvidia("gpu-2"), Node::nvidia("gpu-3")]).await?;
    tour.start_operator("nvidia").await?;
    policy::rollout_success(&tour.cluster, "570.1.1").await?;
    tour.run("kubectl rollout status deployment/gpu-operator --namespace gpu-operator").await?;
    tour.follow("docs/cli.md#the-command-line").await?;
    tour.follow("docs/troubleshooting.md#troubleshooting").await?;

    tour.cluster.run_gpu_pods("serve", Vendor::Nvidia, &["gpu-1", "gpu-2"]).await?;
    tour.cluster.run_job("train", Vendor::Nvidia, &["gpu-3"]).await?;
    tour.follow(README_UPGRADE).await?;
    policy::set_driver_version(&tour.cluster, "580.2.2").await?;
    tour.follow(README_UPGRADE).await?;
    tour.follow("docs/upgrades.md#when-it-stalls").await?;
    tour.follow("docs/upgrades.md#driver-upgrades").await?;
    tour.follow("docs/switching.md#the-way-back").await
}

async fn install_in_other_ways(tour: &mut Tour) -> Result<()> {
    tour.run("helm uninstall gpu-operator --namespace gpu-operator").await?;
    tour.follow("docs/install.md#with-kustomize").await?;
    tour.cluster.create_namespace("nvidia-gpu-operator").await?;
    tour.follow("docs/switching.md#from-olm").await
}

struct Tour {
    operator: Option<Operator>,
    cluster: Cluster,
    shell: Shell,
    /// The commands that have not been run.
    left: Vec<&'static Part>,
}

impl Tour {
    async fn start() -> Result<Self> {
        let left = PARTS.iter().filter(|part| matches!(part.rule, Some(Rule::Shell(_)))).collect();
        let (start_delay, driver_start_delay, stop_delay) = Default::default();
        let kubelets = Behavior { start_delay, driver_start_delay, stop_delay, ..Behavior::default() };
        let cluster = Cluster::start_with(Options { kubelets, ..Options::default() }).await?;
        Ok(Self { operator: None, cluster, shell: Shell::new()?, left })
    }

    /// Runs what is left of the next block under a heading.
    async fn follow(&mut self, place: &str) -> Result<()> {
        let block = self.next(place)?.block;
        while self.left.iter().any(|part| std::ptr::eq(part.block, block)) {
            self.step(place).await?;
        }
        Ok(())
    }

    fn next(&self, place: &str) -> Result<&'static Part> {
        let next = self.left.iter().copied().find(|part| part.block.place == place);
        next.with_context(|| format!("{place} has no command left"))
    }

    /// Runs the next command under a heading. Where another page has it word for word, it counts as run too.
    async fn step(&mut self, place: &str) -> Result<()> {
        let (part, began) = (self.next(place)?, Instant::now());
        let command = part.text.replace("NODE", "gpu-1").replace("REVISION", "1");
        let outcome = match &part.rule {
            Some(Rule::Shell(Some(shown))) => self.await_output(&command, shown).await,
            _ => self.run(&command).await,
        };
        outcome.with_context(|| format!("{place}: {}", part.text))?;
        println!("{:5} ms  {command}", began.elapsed().as_millis());
        self.left.retain(|other| (&other.text, &other.rule) != (&part.text, &part.rule));
        Ok(())
    }

    async fn run(&mut self, command: &str) -> Result<()> {
        // Helm would replace or remove the operator's pod.
        if command.starts_with("helm ") {
            self.operator = None;
        }
        self.shell.run(&self.cluster, command).await.map(drop)
    }

    /// Does what the chart's Deployment would, under its account.
    async fn start_operator(&mut self, vendors: &str) -> Result<()> {
        self.operator =
            Some(Operator::start(&self.cluster, BINARY, NAMESPACE, &["--vendors", vendors]).await?);
        Ok(())
    }

    /// Repeats a command until it prints what the page shows, but for times and the ends of pods' names.
    async fn await_output(&self, command: &str, shown: &str) -> Result<()> {
        let chance = Regex::new(r"\b\d+[sm]\b|(default/\S+-)\w{5}\b")?;
        // 1 is an answer: not ready, invalid or different.
        let command = format!("{command} || [[ $? == 1 ]]");
        let agrees = async || {
            let printed = self.shell.run(&self.cluster, &command).await?;
            ensure!(
                chance.replace_all(&printed, "$1") == chance.replace_all(shown, "$1"),
                "it prints\n{printed}"
            );
            Ok(true)
        };
        self.cluster.wait_for("the output that is shown", agrees).await
    }
}

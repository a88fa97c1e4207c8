//! A cluster with the chart installed and the operator running.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Cluster, Journal, Node, Operator, Vendor};

pub const NAMESPACE: &str = "gpu-operator";
pub const POLICY: &str = "cluster-policy";
pub const BINARY: &str = env!("CARGO_BIN_EXE_gpu-operator");
pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/gpu-operator");
pub const DRIVER_PODS: &str = "app.kubernetes.io/component=nvidia-driver";
pub const STATE_LABEL: &str = "nvidia.com/gpu-driver-upgrade-state";
pub const OLD: &str = "570.1.1";
pub const NEW: &str = "580.2.2";
pub const NEWER: &str = "590.3.3";

pub struct World {
    pub operator: Operator,
    pub cluster: Cluster,
    /// The GPU nodes.
    pub nodes: Vec<String>,
}

impl Deref for World {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

/// A policy with only the operands that an upgrade needs, to keep the tests quick.
pub fn lean_policy(upgrade_policy: Value) -> Value {
    let mut rules = json!({"autoUpgrade": true});
    rules.as_object_mut().unwrap().extend(upgrade_policy.as_object().unwrap().clone());
    let off = json!({"enabled": false});
    json!({
        "apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": POLICY},
        "spec": {
            "driver": {"version": OLD, "upgradePolicy": rules},
            "toolkit": off, "devicePlugin": off, "gfd": off, "dcgm": off, "dcgmExporter": off, "migManager": off,
        },
    })
}

impl World {
    /// The chart with no policy and no node.
    pub async fn cluster() -> Result<Cluster> {
        let cluster = Cluster::start().await?;
        let no_policies = ["--set=clusterPolicy.deployCR=false", "--set=crds.defaultCR.install=false"];
        cluster.install_chart(CHART, NAMESPACE, &no_policies).await?;
        Ok(cluster)
    }

    /// The same with the operator running.
    pub async fn empty(args: &[&str]) -> Result<Self> {
        let cluster = Self::cluster().await?;
        let operator = Operator::start(&cluster, BINARY, NAMESPACE, args).await?;
        Ok(Self { operator, cluster, nodes: Vec::new() })
    }

    /// NVIDIA nodes that are Ready on driver [`OLD`], with an empty journal.
    pub async fn idle(count: usize, upgrade_policy: Value) -> Result<Self> {
        let mut world = Self::empty(&[]).await?;
        world.nodes = world.add_nodes(Node::nvidia("gpu").times(count)).await?;
        world.create([lean_policy(upgrade_policy)]).await?;
        world.finished(OLD).await?;
        world.reset_journal().await?;
        Ok(world)
    }

    /// The same with one GPU pod, labelled `app=serve`, on each node.
    pub async fn busy(count: usize, upgrade_policy: Value) -> Result<Self> {
        let world = Self::idle(count, upgrade_policy).await?;
        world.run_gpu_pods("serve", Vendor::Nvidia, &world.nodes).await?;
        Ok(world)
    }

    pub async fn edit(&self, spec: Value) -> Result<()> {
        self.patch("ClusterPolicy", "", POLICY, json!({"spec": spec})).await.map(drop)
    }

    pub async fn edit_rules(&self, upgrade_policy: Value) -> Result<()> {
        self.edit(json!({"driver": {"upgradePolicy": upgrade_policy}})).await
    }

    pub async fn set_version(&self, version: &str) -> Result<()> {
        self.edit(json!({"driver": {"version": version}})).await
    }

    pub async fn label(&self, node: &str, labels: Value) -> Result<()> {
        self.patch("Node", "", node, json!({"metadata": {"labels": labels}})).await.map(drop)
    }

    pub async fn node(&self, name: &str) -> Result<Value> {
        self.get("Node", "", name).await
    }

    /// Waits until the ClusterPolicy's status describes its latest spec and passes `check`.
    pub async fn status(&self, what: &str, check: impl Fn(&Value) -> bool) -> Result<Value> {
        self.status_of("ClusterPolicy", "", POLICY, what, check).await
    }

    pub async fn status_of(
        &self,
        kind: &str,
        namespace: &str,
        name: &str,
        what: &str,
        check: impl Fn(&Value) -> bool,
    ) -> Result<Value> {
        let mut status = Value::Null;
        let passes = async || {
            let policy = self.get(kind, namespace, name).await?;
            status = policy["status"].clone();
            let is_current = status["observedGeneration"] == policy["metadata"]["generation"];
            ensure!(is_current && check(&status), "status is {status:#}");
            Ok(true)
        };
        self.wait_for(what, passes).await?;
        Ok(status)
    }

    pub async fn ready(&self) -> Result<Value> {
        self.status("Ready", |status| {
            holds(status, "Ready") && status["nodes"]["ready"] == status["nodes"]["total"]
        })
        .await
    }

    /// Waits until the rollout to `version` is complete and the policy is Ready.
    pub async fn finished(&self, version: &str) -> Result<Value> {
        let is_done = |status: &Value| {
            let rollout = &status["rollout"];
            rollout["phase"] == "Complete"
                && rollout["version"] == version
                && holds(status, "Ready")
                && status["nodes"]["ready"] == status["nodes"]["total"]
        };
        self.status(&format!("every node on {version}"), is_done).await
    }

    /// Waits until all that can move has moved: `updated` nodes are done, and none is in flight.
    pub async fn halted(&self, phase: &str, updated: usize) -> Result<Value> {
        let is_halted = |status: &Value| {
            let rollout = &status["rollout"];
            rollout["phase"] == phase && rollout["updated"] == updated && rollout["inProgress"] == 0
        };
        self.status(&format!("{phase} with {updated} nodes updated"), is_halted).await
    }

    pub async fn blocked(&self, reason: &str) -> Result<String> {
        let status = self.status(reason, |status| blocker(status, reason).is_some()).await?;
        Ok(blocker(&status, reason).unwrap_or_default().to_owned())
    }

    pub async fn await_state(&self, node: &str, state: &str) -> Result<()> {
        let has_state = async || Ok(self.node(node).await?["metadata"]["labels"][STATE_LABEL] == state);
        self.wait_for(&format!("{node} to be {state}"), has_state).await
    }

    /// The nodes whose Ready driver pod has this version.
    pub async fn nodes_on(&self, version: &str) -> Result<BTreeSet<String>> {
        let pods = self.list("Pod", NAMESPACE, DRIVER_PODS).await?;
        let matching = pods.iter().filter(|pod| {
            holds(&pod["status"], "Ready")
                && pod["metadata"]["deletionTimestamp"].is_null()
                && pod["spec"]["containers"][0]["image"].to_string().contains(version)
        });
        Ok(matching.map(|pod| text(&pod["spec"]["nodeName"]).to_owned()).collect())
    }

    pub async fn uids(&self, namespace: &str, selector: &str) -> Result<BTreeSet<String>> {
        let pods = self.list("Pod", namespace, selector).await?;
        Ok(pods.iter().map(|pod| text(&pod["metadata"]["uid"]).to_owned()).collect())
    }

    /// The journal, having checked that no driver stopped under a GPU pod.
    pub async fn safe_journal(&self) -> Result<Journal> {
        let journal = self.journal().await?;
        assert_eq!(journal.violations, []);
        Ok(journal)
    }

    /// Runs the command line as an administrator, and gives what it printed.
    pub fn cli(&self, args: &[&str]) -> Result<String> {
        let output = Command::new(BINARY).args(args).env("KUBECONFIG", self.kubeconfig()).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    pub async fn metric(&self, name: &str) -> Result<i64> {
        let metrics = self.operator.metrics().await?;
        let line = metrics.lines().find(|line| line.starts_with(name));
        Ok(line.and_then(|line| line.rsplit(' ').next()).unwrap_or_default().parse()?)
    }

    /// Makes the operator plan anew, and waits until it has. Whatever it was going to do about
    /// earlier changes to nodes, it has begun by then.
    pub async fn nudge(&self, node: &str) -> Result<()> {
        const GATE: &str = "nvidia.com/gpu.deploy.client";
        self.label(node, json!({GATE: ""})).await?;
        self.wait_for("a pass", async || Ok(self.node(node).await?["metadata"]["labels"][GATE] == "true"))
            .await
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

pub fn holds(status: &Value, kind: &str) -> bool {
    condition(status, kind)["status"] == "True"
}

/// The message of a true Stalled condition.
pub fn stall(status: &Value) -> &str {
    if holds(status, "Stalled") { text(&condition(status, "Stalled")["message"]) } else { "" }
}

pub fn blocker<'a>(status: &'a Value, reason: &str) -> Option<&'a str> {
    let mut blockers = status["rollout"]["blockers"].as_array().into_iter().flatten();
    blockers.find(|blocker| blocker["reason"] == reason).map(|blocker| text(&blocker["message"]))
}

#[track_caller]
pub fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}

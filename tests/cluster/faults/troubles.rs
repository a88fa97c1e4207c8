//! Each fault: how it is brought about, how it must show, and how it ends.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::SignedDuration;
use serde_json::{Value, json};
use testbed::{Call, Mishap, Operator};

use super::ordeal::{Ordeal, Work};
use crate::world::*;

const UPGRADE_STATE: &str = "gpu-operator.dev/nvidia-upgrade";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    ApiServerRestarts,
    ExpiredWatches,
    Throttling,
    ServerErrors,
    SlowReplies,
    LostReplies,
    SilentConnections,
    TokenRotates,
    MissingRight,
    RefusedPods,
    FrozenLeader,
    CrdDeleted,
    PolicyDeleted,
    DaemonSetsDeleted,
    /// By so many hours.
    ClockJumps(i64),
    GarbledState,
    NewerState,
}

fn writes_node(call: &Call) -> bool {
    call.is_write() && call.path.starts_with("/api/v1/nodes/")
}

impl Ordeal {
    pub async fn undergo(&mut self, trouble: Trouble, work: Work) -> Result<()> {
        self.interrupt(trouble, work).await.with_context(|| format!("{trouble:?} in the {work:?}"))
    }

    /// The trouble strikes while a write to a node, picked by the seed, is on its way.
    async fn interrupt(&mut self, trouble: Trouble, work: Work) -> Result<()> {
        let mut to_pass = self.rng.usize(match work {
            // Each of these has a pod of ours still to come.
            Work::Install | Work::Repair => ..2,
            Work::Upgrade => ..9,
        });
        self.proxy.take_calls();
        self.proxy.set_rule(move |call| {
            let is_held = writes_node(call) && to_pass == 0;
            to_pass = to_pass.saturating_sub(writes_node(call).into());
            is_held.then_some(Mishap::Hold)
        });
        self.begin(work).await?;
        self.await_mishaps(Mishap::Hold, 1).await?;
        eprintln!("{trouble:?} in the {work:?}");
        self.strike(trouble).await?;
        if trouble != Trouble::TokenRotates {
            self.let_all_pass();
        }
        match trouble {
            // The garbage collector then stops the drivers, whatever an operator does.
            Trouble::DaemonSetsDeleted => self.finish(work).await.map(drop),
            // An idle node gives up its driver meanwhile, and starts it again.
            Trouble::CrdDeleted | Trouble::PolicyDeleted => {
                assert_eq!(self.finish(work).await?.violations, []);
                Ok(())
            }
            _ => self.finish_unharmed(work).await,
        }
    }

    async fn strike(&mut self, trouble: Trouble) -> Result<()> {
        let logged = self.world.operator.logs().len();
        match trouble {
            Trouble::ApiServerRestarts => {
                self.world.restart_api_server().await?;
                self.await_log(logged, "cannot").await
            }
            Trouble::ExpiredWatches => {
                self.proxy.set_rule(|call| call.is_watch().then_some(Mishap::Expire));
                self.proxy.cut();
                self.await_log(logged, "the watch on nodes has expired").await?;
                let is_unready = async || Ok(self.world.operator.probe("/readyz").await?.0 == 503);
                self.world.wait_for("the operator to be unready", is_unready).await
            }
            Trouble::Throttling => self.refuse_writes(429, logged).await,
            Trouble::ServerErrors => self.refuse_writes(500, logged).await,
            Trouble::SlowReplies => self.befall_writes(Mishap::Delay(Duration::from_secs(6))).await,
            Trouble::LostReplies => {
                self.befall_writes(Mishap::LoseReply).await?;
                self.await_log(logged, "cannot patch Node").await
            }
            Trouble::SilentConnections => self.silence(logged).await,
            Trouble::TokenRotates => self.rotate_token().await,
            Trouble::MissingRight => self.take_away_a_right().await,
            Trouble::RefusedPods => self.refuse_pods().await,
            Trouble::FrozenLeader => self.freeze_leader(logged).await,
            Trouble::CrdDeleted => {
                self.world.delete("CustomResourceDefinition", "", "clusterpolicies.nvidia.com").await?;
                self.let_all_pass();
                self.await_log(logged, "ClusterPolicy is not installed").await?;
                self.world.apply_path(format!("{CHART}/crds")).await?;
                self.world.create([self.policy()]).await
            }
            Trouble::PolicyDeleted => {
                self.let_all_pass();
                self.world.kubectl(&["delete", "clusterpolicy", POLICY, "--cascade=foreground"]).await?;
                self.world.create([self.policy()]).await
            }
            Trouble::DaemonSetsDeleted => self
                .world
                .kubectl(&["delete", "daemonsets", "--all", "--namespace", NAMESPACE])
                .await
                .map(drop),
            Trouble::ClockJumps(hours) => {
                let earlier = self.world.operator.logs().matches("the clock has jumped").count() as i64;
                self.world.operator.shift_clock(SignedDuration::from_hours(hours * (earlier + 1)))?;
                self.let_all_pass();
                self.await_log(logged, "the clock has jumped").await
            }
            Trouble::GarbledState => self.spoil_state("{\"v\":1,\"pha").await,
            Trouble::NewerState => self.spoil_state(r#"{"v":99,"phase":"Defragmenting"}"#).await,
        }
    }

    fn let_all_pass(&self) {
        self.proxy.set_rule(|_| None);
    }

    async fn await_mishaps(&self, wanted: Mishap, count: usize) -> Result<()> {
        let mut seen = 0;
        let has_enough = async || {
            let calls = self.proxy.take_calls();
            seen += calls.iter().filter(|(_, mishap)| *mishap == Some(wanted)).count();
            Ok(seen >= count)
        };
        self.world.wait_for(&format!("{count} writes to meet {wanted:?}"), has_enough).await
    }

    async fn befall_writes(&self, mishap: Mishap) -> Result<()> {
        self.proxy.set_rule(move |call| (call.is_write() && !call.is_election()).then_some(mishap));
        self.await_mishaps(mishap, 2).await
    }

    /// The pause between tries doubles from a quarter of a second, and after a 429 is at least the second asked for.
    async fn refuse_writes(&self, code: u16, logged: usize) -> Result<()> {
        let start = Instant::now();
        self.proxy.set_rule(move |call| writes_node(call).then_some(Mishap::Refuse(code)));
        let mut refused = Vec::new();
        let has_tried_thrice = async || {
            let calls = self.proxy.take_calls().into_iter();
            refused
                .extend(calls.filter(|(_, it)| *it == Some(Mishap::Refuse(code))).map(|(call, _)| call.path));
            Ok(refused.iter().any(|node| refused.iter().filter(|other| *other == node).count() >= 3))
        };
        self.world.wait_for("a node's third refusal", has_tried_thrice).await?;
        assert!(code != 429 || start.elapsed().as_secs() >= 2, "Retry-After was not waited for");
        let says = format!("the proxy says {code}");
        self.await_status(&says).await?;
        let tries = self.world.operator.logs()[logged..].matches(&says).count() as f64;
        let most = self.world.nodes.len() as f64 * (2.0 + (start.elapsed().as_secs_f64() * 4.0 + 1.0).log2());
        assert!(tries <= most, "{tries} tries in {:?}", start.elapsed());
        Ok(())
    }

    async fn silence(&mut self, logged: usize) -> Result<()> {
        self.proxy.silence();
        self.let_all_pass();
        self.await_log(logged, "no answer within").await?;
        assert_eq!(self.world.operator.revive()?, None);
        Ok(())
    }

    /// The kubelet leaves the old token good for two minutes at least. Here it has one.
    async fn rotate_token(&mut self) -> Result<()> {
        let token = self.world.operator_token(NAMESPACE).await?;
        self.world.operator.set_token(&token)?;
        tokio::time::sleep(Duration::from_secs(60)).await;
        self.proxy.set_rule(move |call| (call.token != token).then_some(Mishap::Refuse(401)));
        Ok(())
    }

    async fn take_away_a_right(&self) -> Result<()> {
        let bindings = self.world.list("ClusterRoleBinding", "", "").await?;
        let binding = bindings.iter().find(|binding| binding["subjects"][0]["name"] == "gpu-operator");
        let role = text(&binding.context("the operator has no ClusterRoleBinding")?["roleRef"]["name"]);
        let granted = self.world.get("ClusterRole", "", role).await?["rules"].take();
        let mut rules = granted.as_array().cloned().unwrap_or_default();
        for rule in rules.iter_mut().filter(|rule| rule["resources"] == json!(["nodes"])) {
            rule["verbs"] = json!(["get", "list", "watch"]);
        }
        self.world.patch("ClusterRole", "", role, json!({"rules": rules})).await?;
        let can = ["auth", "can-i", "patch", "nodes", "--as", self.world.operator.user()];
        self.world.wait_for("the right to go", async || Ok(self.world.kubectl(&can).await.is_err())).await?;
        self.let_all_pass();
        self.await_status("cannot patch resource").await?;
        self.world.patch("ClusterRole", "", role, json!({"rules": granted})).await.map(drop)
    }

    /// The webhook's address is the proxy's, which does not speak TLS.
    async fn refuse_pods(&self) -> Result<()> {
        const NAME: &str = "no-pods.example.com";
        let webhook = json!({
            "name": NAME, "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Fail",
            "clientConfig": {"url": format!("https://{}", self.proxy.address())},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": NAMESPACE}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
        });
        let kind = "ValidatingWebhookConfiguration";
        self.world
            .create([json!({
                "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind,
                "metadata": {"name": NAME}, "webhooks": [webhook],
            })])
            .await?;
        let probe = ["run", "probe", "--image=probe", "--dry-run=server", "--namespace", NAMESPACE];
        self.world.wait_for("the webhook", async || Ok(self.world.kubectl(&probe).await.is_err())).await?;
        self.let_all_pass();
        self.await_status(NAME).await?;
        self.world.delete(kind, "", NAME).await
    }

    /// The frozen leader's write arrives late, and the leader wakes, while its successor is at work.
    async fn freeze_leader(&mut self, logged: usize) -> Result<()> {
        self.world.operator.signal("STOP")?;
        let mut successor = Operator::start(&self.world, BINARY, NAMESPACE, &["--leader-elect"]).await?;
        let acts =
            async || Ok(successor.logs().contains("leading") && successor.probe("/readyz").await?.0 == 200);
        self.world.wait_for("the successor to lead", acts).await?;
        self.let_all_pass();
        self.world.operator.signal("CONT")?;
        assert!(!self.world.operator.wait_exit().await?.success());
        self.await_log(logged, "lost the Lease").await?;
        successor.terminate().await.map(drop)
    }

    /// Spoils the state of the node that is being upgraded, or else of the last one, and then puts it back.
    async fn spoil_state(&self, spoilt: &str) -> Result<()> {
        let nodes = self.world.list("Node", "", "").await?;
        let state = |node: &Value| node["metadata"]["annotations"][UPGRADE_STATE].clone();
        let node = nodes.iter().max_by_key(|node| state(node).is_string()).context("there is no node")?;
        let name = text(&node["metadata"]["name"]);
        let write = async |value: Value| {
            self.world
                .patch("Node", "", name, json!({"metadata": {"annotations": {UPGRADE_STATE: value}}}))
                .await
        };
        write(spoilt.into()).await?;
        self.let_all_pass();
        assert_mentions(&self.world.blocked("UnreadableState").await?, &[name, UPGRADE_STATE]);
        assert_eq!(state(&self.world.node(name).await?), spoilt);
        write(state(node)).await.map(drop)
    }
}

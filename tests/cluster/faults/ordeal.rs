//! A busy fleet whose operator reaches the API server through a proxy, and the work that it is given.

use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};
use testbed::{Cluster, Fault, Node, Operator, Proxy, Rule, Vendor};

use crate::world::*;

pub const NODES: usize = 3;
const TESTER: &str = "registry.example/tester:1";
const CONDITION: &str = "NVIDIAGPUFellOffBus";
const REPAIR_STATE: &str = "gpu-operator.dev/nvidia-repair";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    /// Comes first, and once.
    Install,
    Upgrade,
    Repair,
}

pub struct Ordeal {
    pub proxy: Proxy,
    pub world: World,
    pub rng: Rng,
    upgrades: usize,
}

impl Ordeal {
    /// `SEED` picks another course of events.
    pub async fn new() -> Result<Self> {
        let seed = std::env::var("SEED").map_or(Ok(0), |seed| seed.parse())?;
        eprintln!("SEED={seed}");
        let cluster = World::cluster().await?;
        let proxy = Proxy::start(&cluster).await?;
        let url = format!("http://{}", proxy.address());
        let mut operator =
            Operator::start_at(&url, &cluster, Path::new(BINARY), NAMESPACE, &["--leader-elect"]).await?;
        operator.wait_ready().await?;
        operator.terminate().await?;
        operator.restart_with_loose_clock()?;
        let nodes = cluster.add_nodes(Node::nvidia("gpu").times(NODES)).await?;
        cluster.add_rule(Rule::new(Fault::Exit(0), TESTER));
        operator.wait_ready().await?;
        Ok(Self { proxy, world: World { operator, cluster, nodes }, rng: Rng::with_seed(seed), upgrades: 0 })
    }

    fn version(&self) -> String {
        format!("580.{}.0", self.upgrades)
    }

    pub fn policy(&self) -> Value {
        let mut policy = lean_policy(json!({"maxParallelUpgrades": 0, "maxUnavailable": 1}));
        policy["spec"]["driver"]["version"] = self.version().into();
        policy["spec"]["remediationWorkflow"] =
            json!({"enable": true, "testerImage": TESTER, "confirmationPeriod": "1s"});
        policy
    }

    pub async fn begin(&mut self, work: Work) -> Result<()> {
        self.world.reset_journal().await?;
        match work {
            Work::Install => self.world.create([self.policy()]).await,
            Work::Upgrade => {
                self.upgrades += 1;
                self.world.set_version(&self.version()).await
            }
            Work::Repair => self.world.set_condition(&self.patient(), CONDITION, true).await,
        }
    }

    /// A node that is repaired too often is left to a person, so they take turns.
    fn patient(&self) -> String {
        self.world.nodes[self.upgrades % NODES].clone()
    }

    /// Waits until the work is done and the fleet is whole, and gives what the promises are judged by.
    pub async fn finish(&mut self, work: Work) -> Result<testbed::Journal> {
        let (patient, version) = (self.patient(), self.version());
        let World { operator, cluster, nodes } = &mut self.world;
        let mut is_faulty = work == Work::Repair;
        let is_done = async || {
            let last_words = operator.revive()?;
            assert!(
                last_words.as_ref().is_none_or(|words| words.contains("lost the Lease")),
                "{last_words:?}"
            );
            if is_faulty && has_rebooted(cluster, &patient).await? {
                cluster.set_condition(&patient, CONDITION, false).await?;
                is_faulty = false;
            }
            let policy = cluster.get("ClusterPolicy", "", POLICY).await?;
            let status = &policy["status"];
            ensure!(
                !is_faulty
                    && status["observedGeneration"] == policy["metadata"]["generation"]
                    && holds(status, "Ready")
                    && status["nodes"]["ready"] == NODES
                    && status["rollout"]["phase"] == "Complete"
                    && status["rollout"]["version"] == version
                    && cluster.get("Node", "", &patient).await?["metadata"]["annotations"][REPAIR_STATE]
                        .is_null(),
                "status is {status:#}"
            );
            Ok(true)
        };
        testbed::wait_for(&format!("the {work:?} to end"), is_done).await?;
        match work {
            Work::Install => cluster.run_gpu_pods("serve", Vendor::Nvidia, nodes).await?,
            Work::Upgrade | Work::Repair => {
                cluster.wait_for_ready_pods("default", "app=serve", NODES).await?
            }
        }
        assert_eq!(self.world.nodes_on(&version).await?.len(), NODES);
        let journal = self.world.journal().await?;
        assert!(journal.max_cordoned <= 1 && journal.cordoned_now.is_empty(), "{journal:?}");
        assert_eq!(journal.reboots, (work == Work::Repair).then_some((patient, 1)).into_iter().collect());
        Ok(journal)
    }

    /// [`Self::finish`], with no driver stopped under a GPU pod and none started but for the work.
    pub async fn finish_unharmed(&mut self, work: Work) -> Result<()> {
        let journal = self.finish(work).await?;
        assert_eq!(journal.violations, []);
        for node in &self.world.nodes {
            assert_eq!(journal.driver_images(node).len(), usize::from(work != Work::Repair), "{journal:?}");
        }
        Ok(())
    }

    pub async fn await_log(&self, since: usize, words: &str) -> Result<()> {
        let is_logged = async || Ok(self.world.operator.logs()[since..].contains(words));
        self.world.wait_for(&format!("the log to say {words:?}"), is_logged).await
    }

    pub async fn await_status(&self, words: &str) -> Result<()> {
        self.world.status(words, |status| status.to_string().contains(words)).await.map(drop)
    }
}

async fn has_rebooted(cluster: &Cluster, node: &str) -> Result<bool> {
    let node = cluster.get("Node", "", node).await?;
    Ok(text(&node["metadata"]["annotations"][REPAIR_STATE]).contains("Clearing"))
}

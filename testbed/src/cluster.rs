//! The cluster as a test sees it. `objects`, `commands` and `node` add more methods.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1 as core;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use crate::control_plane::{ControlPlane, Nodes};
use crate::credentials::{self, ADMIN, SYSTEM};
use crate::kubelet::Kubelets;
use crate::objects::Kinds;
use crate::{Behavior, Journal, Pod, Request, Rule, RuleId, audit};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Only etcd and the API server: no controllers, scheduler, kubelets or journal.
    pub api_only: bool,
    pub kubelets: Behavior,
}

pub struct Cluster {
    // Fields drop in order: the kubelets stop before the API server does.
    pub(crate) kubelets: Option<Kubelets>,
    pub(crate) kinds: Kinds,
    client: Client,
    pub(crate) plane: ControlPlane,
}

impl Cluster {
    /// Starts a whole control plane with no nodes.
    pub async fn start() -> Result<Self> {
        Self::start_with(Options::default()).await
    }

    pub async fn start_api_only() -> Result<Self> {
        Self::start_with(Options { api_only: true, ..Options::default() }).await
    }

    pub async fn start_with(options: Options) -> Result<Self> {
        Self::start_for(if options.api_only { Nodes::None } else { Nodes::Simulated }, options.kubelets).await
    }

    pub(crate) async fn start_for(nodes: Nodes, behavior: Behavior) -> Result<Self> {
        let plane = ControlPlane::start(nodes).await?;
        let kubelets = match nodes {
            Nodes::None | Nodes::Real => None,
            Nodes::Simulated => Some(Kubelets::start(plane.kubeconfig_path(SYSTEM), behavior).await?),
        };
        let client = credentials::client(&plane.kubeconfig_path(ADMIN)).await?;
        Ok(Self { kubelets, kinds: Kinds::default(), client, plane })
    }

    /// A client for the user `admin`, who may do anything.
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// The kubeconfig of the user `admin`.
    pub fn kubeconfig(&self) -> PathBuf {
        self.plane.kubeconfig_path(ADMIN)
    }

    /// [`wait_for`](crate::wait_for) that also gives up, and says why, when the control plane has died.
    pub async fn wait_for(&self, what: &str, mut condition: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
        crate::wait_for(what, async || Ok(self.plane.ensure_running().is_err() || condition().await?))
            .await?;
        self.plane.ensure_running().with_context(|| format!("while waiting for {what}"))
    }

    /// Kills the API server and starts another, to which every open watch is too old to resume.
    pub async fn restart_api_server(&self) -> Result<()> {
        self.plane.start_api_server().await.map(drop)
    }

    /// Every request that `user` has made, oldest first. A watch counts once.
    pub fn requests(&self, user: &str) -> Result<Vec<Request>> {
        audit::requests(&self.plane.audit_log(), user)
    }

    /// Makes matching pods fail, those that already run included. The newest rule for a container wins.
    pub fn add_rule(&self, rule: Rule) -> RuleId {
        self.kubelets().update(|world| world.add_rule(rule))
    }

    /// Lets the pods that the rule held back recover.
    pub fn remove_rule(&self, id: RuleId) {
        self.kubelets().update(|world| world.remove_rule(id));
    }

    /// Changes how the kubelets treat pods from now on.
    pub fn set_behavior(&self, behavior: Behavior) {
        self.kubelets().update(|world| world.set_behavior(behavior));
    }

    /// Ends the selected pods that run to completion with exit code 0, and waits until they have.
    pub async fn finish_pods(&self, namespace: &str, selector: &str) -> Result<()> {
        let pods = Api::<core::Pod>::namespaced(self.client(), namespace);
        let params = ListParams::default().labels(selector).fields("spec.restartPolicy!=Always");
        let uids: BTreeSet<_> =
            pods.list_metadata(&params).await?.iter().filter_map(|pod| pod.uid()).collect();
        anyhow::ensure!(!uids.is_empty(), "no pod in {namespace} matches {selector} and runs to completion");
        self.catch_up().await?;
        self.kubelets().update(|world| world.finish(&uids));
        let finished = async || Ok(self.kubelets().read(|world| world.have_finished(&uids)));
        self.wait_for(&format!("the pods {selector} to finish"), finished).await
    }

    /// A pod on `node`, as its kubelet last saw it. This costs the API server nothing.
    pub fn find_pod(&self, node: &str, wanted: impl Fn(&Pod) -> bool) -> Option<Pod> {
        self.kubelets().read(|world| world.pods_on(node).find(|pod| wanted(pod)).cloned())
    }

    /// What has happened since the start or the last reset, up to the moment of this call.
    pub async fn journal(&self) -> Result<Journal> {
        self.catch_up().await?;
        Ok(self.kubelets().read(|world| world.journal.clone()))
    }

    /// Starts a new journal, in which nodes that are cordoned now count as cordoned.
    pub async fn reset_journal(&self) -> Result<()> {
        self.catch_up().await?;
        self.kubelets().update(|world| world.reset_journal());
        Ok(())
    }

    /// Waits until the kubelets' watches have delivered what the API server holds now.
    async fn catch_up(&self) -> Result<()> {
        let everything = ListParams::default();
        let pods = Api::<core::Pod>::all(self.client()).list_metadata(&everything).await?;
        let nodes = Api::<core::Node>::all(self.client()).list_metadata(&everything).await?;
        let seen = async || Ok(self.kubelets().read(|world| world.has_seen(&pods, &nodes)));
        self.wait_for("the kubelets' watches to catch up", seen).await
    }

    fn kubelets(&self) -> &Kubelets {
        self.kubelets.as_ref().expect("only a cluster with simulated kubelets has rules and a journal")
    }
}

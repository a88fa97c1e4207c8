//! How one node stands.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::overview::{Blocker, blockers};
use crate::api::status::{NodeRepair, RepairRun, RepairStep};
use crate::api::time::Time;
use crate::cli::snapshot::Snapshot;
use crate::fleet::{Cordon, Fleet, Key, Kind, Name, Node, Object};
use crate::rollout::{Adoption, NO_DRIVER, Phase, RepairState, State};
use crate::stack::repair::NodeRecord;
use crate::stack::{DriverNames, Progress, StoredDriver};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeStatus {
    pub name: Name,
    /// Ready, NotReady, Upgrading, Faulty or InRepair.
    pub state: &'static str,
    pub kubelet_ready: bool,
    pub cordoned: bool,
    pub taints: Vec<String>,
    pub os: String,
    pub kernel: String,
    pub policies: Vec<String>,
    /// Allocatable, such as `nvidia.com/gpu: 8`.
    pub gpus: BTreeMap<String, String>,
    pub driver: Option<NodeDriver>,
    pub repair: Option<NodeRepair>,
    /// Oldest first.
    pub repair_history: Vec<RepairRun>,
    pub pods: Vec<PodStatus>,
    pub blockers: Vec<Blocker>,
    #[serde(skip)]
    pub now: Timestamp,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PodStatus {
    pub daemon_set: String,
    pub pod: Option<String>,
    pub ready: bool,
    pub restarts: u32,
    pub trouble: Option<String>,
}

#[derive(Serialize)]
pub struct NodeDriver {
    pub version: String,
    /// The vendor's word for where the node stands.
    pub progress: Option<String>,
    /// Set in mid-upgrade.
    pub step: Option<Phase>,
    pub since: Option<Timestamp>,
    /// When it got the wanted driver, if that is ready.
    #[serde(skip)]
    pub done_at: Option<Timestamp>,
    /// The UID of the policy that made its DaemonSet.
    #[serde(skip)]
    pub owner: Option<String>,
    /// Its DaemonSet is gone.
    #[serde(skip)]
    is_lost: bool,
}

impl NodeDriver {
    pub fn on(fleet: &Fleet, names: &DriverNames, stored: &[StoredDriver], name: &Name) -> Option<Self> {
        let node = fleet.nodes.get(name)?;
        let pin = node.labels.get(names.pin_label)?;
        let pinned = stored.iter().find(|stored| stored.key.name == pin);
        let pod =
            fleet.pods_on(name).map(|(_, pod)| pod).find(|pod| pod.origin.daemon_set.as_deref() == Some(pin));
        // By hand, a DaemonSet changes before its pods do.
        let installs = |it: &StoredDriver, hash: &str| {
            it.identity.revision == hash
                || Adoption::of(it.object).is_some_and(|adoption| adoption.fingerprint == hash)
        };
        let running = pod.map_or(pinned, |pod| stored.iter().find(|it| installs(it, &pod.origin.hash)));
        let state = node.annotations.get(names.state_annotation).and_then(State::parse);
        let progress = node.labels.get(names.progress_label);
        let is_done = progress == Some((names.progress_value)(Progress::Done));
        let owners = pinned.into_iter().flat_map(|pinned| &pinned.object.owners);
        Some(Self {
            version: running.map_or("unknown", |running| &running.identity.version).into(),
            is_lost: pinned.is_none() && pin != NO_DRIVER,
            progress: progress.map(str::to_owned),
            step: state.as_ref().map(|state| state.phase),
            since: state.map(|state| state.since),
            done_at: pod.filter(|pod| pod.ready && is_done).map(|pod| pod.created),
            owner: owners.filter(|owner| owner.controller).map(|owner| owner.uid.clone()).next(),
        })
    }
}

impl super::Status for NodeStatus {
    fn is_ready(&self) -> bool {
        self.state == "Ready"
    }
}

impl NodeStatus {
    pub fn new(snapshot: &Snapshot, name: &str, now: Timestamp) -> Option<Self> {
        let (fleet, name) = (&snapshot.fleet, Name::from(name));
        let node = fleet.nodes.get(&name)?;
        let mut status = Self {
            name: name.clone(),
            state: "NotReady",
            kubelet_ready: node.ready,
            cordoned: node.cordon != Cordon::None,
            taints: node.taints.iter().map(|taint| taint.key.clone()).collect(),
            os: node.system.os_image.clone(),
            kernel: node.system.kernel_version.clone(),
            policies: Vec::new(),
            gpus: BTreeMap::new(),
            driver: None,
            repair: None,
            repair_history: Vec::new(),
            pods: pods(fleet, &name, node),
            blockers: Vec::new(),
            now,
        };
        let is_about_it = |blocker: &Blocker| match &blocker.node {
            Some(node) => **node == *name,
            // Ready's message names the nodes that it is about, as in "node gpu-1: ...".
            None => {
                let named = blocker.message.split("node ").skip(1).filter_map(|rest| rest.split(' ').next());
                let named: Vec<_> = named.filter_map(|word| word.strip_suffix(':')).collect();
                named.is_empty() || named.contains(&&*name)
            }
        };
        for (install, all) in snapshot.stacks() {
            let mut listed = Vec::new();
            for stack in all.stacks.iter().filter(|stack| stack.nodes.contains_key(&name)) {
                status.policies.push(stack.key.to_string());
                listed.extend(stack.policy.common_status().repair.into_iter().flat_map(|it| it.nodes));
                status.blockers.extend(blockers(stack.policy).into_iter().filter(is_about_it));
            }
            let names = &install.vendor.driver;
            let offered =
                names.signs.resource_prefixes.iter().flat_map(|it| node.allocatable.with_prefix(it));
            status.gpus.extend(offered.map(|(resource, amount)| (resource.into(), amount.into())));
            status.repair = status.repair.or(repair(names, &name, node, listed));
            status.repair_history.extend(NodeRecord::of(&names.repair, node).history);
            let stored = StoredDriver::all(fleet, names.vendor);
            status.driver = status.driver.or_else(|| NodeDriver::on(fleet, names, &stored, &name));
        }
        let has_lost_driver = status.driver.as_ref().is_some_and(|driver| driver.is_lost);
        let works = node.ready
            && !has_lost_driver
            && !status.pods.is_empty()
            && status.pods.iter().all(|pod| pod.ready);
        let repair_step = status.repair.as_ref().map(|repair| repair.step);
        status.state = match status.driver.as_ref().and_then(|driver| driver.step) {
            _ if repair_step.is_some_and(|step| step <= RepairStep::AwaitingApproval) => "Faulty",
            _ if repair_step.is_some() => "InRepair",
            Some(Phase::Failed) => "NotReady",
            Some(_) => "Upgrading",
            None if works => "Ready",
            None => "NotReady",
        };
        Some(status)
    }
}

/// The node has the last word, as a policy's status lags and lists only so many.
fn repair(names: &DriverNames, name: &str, node: &Node, listed: Vec<NodeRepair>) -> Option<NodeRepair> {
    let listed = listed.into_iter().find(|repair| repair.node == name);
    let Some(stored) = node.annotations.get(names.repair.state_annotation) else {
        return listed.filter(|repair| repair.step <= RepairStep::AwaitingApproval);
    };
    let Some(state) = RepairState::parse(stored) else { return listed };
    listed.filter(|repair| repair.step == state.step).or(Some(NodeRepair {
        node: name.into(),
        fault: state.remedy.node_condition,
        step: state.step,
        since: Time(state.since),
        message: state.failure.unwrap_or_default(),
        history: Vec::new(),
    }))
}

/// One for each of our DaemonSets that selects the node or has a pod on it.
fn pods(fleet: &Fleet, name: &Name, node: &Node) -> Vec<PodStatus> {
    let ours = fleet.objects.iter().filter(|(key, object)| key.kind == Kind::DaemonSet && object.is_ours());
    let status = |(key, object): (&Key, &Object)| {
        let pods =
            fleet.pods_on(name).map(|(_, pod)| pod).filter(|pod| pod.belongs_to(&key.namespace, &key.name));
        let pod = pods.max_by_key(|pod| !pod.terminating);
        let taint = node.taint_against(&object.pods.tolerations);
        let status = PodStatus {
            daemon_set: key.name.clone(),
            pod: pod.map(|pod| pod.name.to_string()),
            ready: pod.is_some_and(|pod| pod.ready),
            restarts: pod.map_or(0, |pod| pod.restarts.max(pod.init_restarts)),
            trouble: match pod {
                Some(pod) => pod.trouble.as_deref().map(str::to_owned),
                None => taint.map(|taint| format!("does not tolerate the taint {}", taint.key)),
            },
        };
        (pod.is_some() || node.labels.matches(&object.pods.node_selector)).then_some(status)
    };
    ours.filter_map(status).collect()
}

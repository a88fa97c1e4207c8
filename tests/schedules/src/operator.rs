//! The controller's loop around the real planner and the real fleet, over an unreliable network.

use std::collections::{BTreeMap, BTreeSet};

use crate::action::Action;
use crate::fleet::{
    Controller, Cordon, Eviction, FIELD_MANAGER, Fleet, Key, Name, Node, Object, Origin, Seen, Source,
    Survey, Table, Workload,
};
use crate::plan::plan;
use crate::stack::{NodePatch, Site, from_json};
use fastrand::Rng;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::admin::set;
use crate::cluster::{Cluster, Store, is_driver};
use crate::promises;
use crate::vendor::{NAME, NAMESPACE, OS, PIN, VENDOR};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Done,
    Lost,
    /// It lands, and its reply is lost.
    Unanswered,
    Repeated,
}

#[derive(Default)]
pub struct Operator {
    fleet: Fleet,
    /// How far each watch has come: nodes, objects, pods and policies.
    received: [usize; 4],
    actions: Vec<Action>,
    doubted_nodes: BTreeSet<Name>,
    doubted_objects: BTreeSet<Key>,
    awaits: BTreeMap<Name, BTreeSet<String>>,
    /// The nodes that the plan in hand knew to be cordoned, not Ready or without a working driver. One that
    /// has never had a driver, and can be given none, is no part of the rollout.
    known_down: BTreeSet<Name>,
    changed: bool,
    pub wake_at: Option<Timestamp>,
}

fn list<K: Ord + Clone, R: Clone + PartialEq>(store: &Store<K, R>, table: &mut Table<K, R>) -> usize {
    for (key, (version, record)) in &store.rows {
        table.observe(key.clone(), *version, record.clone(), Source::Watch);
    }
    store.history.len()
}

fn watch<K: Ord + Clone, R: Clone + PartialEq>(
    store: &Store<K, R>,
    table: &mut Table<K, R>,
    received: &mut usize,
    most: usize,
) -> bool {
    let mut changed = false;
    for (key, record) in store.history[*received..].iter().take(most) {
        *received += 1;
        changed |= match record {
            Some(record) => table.observe(key.clone(), *received as u64, record.clone(), Source::Watch),
            None => table.observe_deletion(key, *received as u64),
        };
    }
    changed
}

fn reply<K: Ord + Clone, R: Clone + PartialEq>(store: &Store<K, R>, table: &mut Table<K, R>, key: &K) {
    match store.rows.get(key) {
        Some((version, record)) => table.observe(key.clone(), *version, record.clone(), Source::Reply),
        None => table.observe_deletion(key, u64::MAX),
    };
}

impl Operator {
    pub fn start(cluster: &Cluster) -> Self {
        let mut fleet = Fleet::default();
        fleet.resume(cluster.now);
        let received = [
            list(&cluster.nodes, &mut fleet.nodes),
            list(&cluster.objects, &mut fleet.objects),
            list(&cluster.pods, &mut fleet.pods),
            list(&cluster.policies, &mut fleet.policies),
        ];
        Self { fleet, received, changed: true, ..Self::default() }
    }

    pub fn notice_jump(&mut self, now: Timestamp) {
        self.fleet.resume(now);
        self.changed = true;
    }

    pub fn is_between_passes(&self) -> bool {
        self.actions.is_empty()
    }

    /// Each watch keeps its own order, and none keeps step with another.
    pub fn receive_some(&mut self, cluster: &Cluster, rng: &mut Rng) {
        self.receive(cluster, std::array::from_fn(|_| [0, 0, 1, usize::MAX][rng.usize(..4)]));
    }

    pub fn receive_all(&mut self, cluster: &Cluster) {
        self.receive(cluster, [usize::MAX; 4]);
    }

    fn receive(&mut self, cluster: &Cluster, most: [usize; 4]) {
        let (fleet, [nodes, objects, pods, policies]) = (&mut self.fleet, &mut self.received);
        self.changed |= watch(&cluster.nodes, &mut fleet.nodes, nodes, most[0])
            | watch(&cluster.objects, &mut fleet.objects, objects, most[1])
            | watch(&cluster.pods, &mut fleet.pods, pods, most[2])
            | watch(&cluster.policies, &mut fleet.policies, policies, most[3]);
        for (node, _) in
            self.awaits.extract_if(.., |_, uids| cluster.work.iter().all(|work| !uids.contains(&work.uid)))
        {
            fleet.survey_mut(NAME, &node).unwrap().outdated = true;
            self.changed = true;
        }
    }

    /// Performs one action of the plan in hand, picked at random, or makes the next plan.
    pub fn step(&mut self, cluster: &mut Cluster, rng: &mut Rng, fate: Fate) {
        if self.actions.is_empty() {
            self.plan(cluster);
        }
        if !self.actions.is_empty() {
            let action = self.actions.swap_remove(rng.usize(..self.actions.len()));
            cluster.log(|| format!("{fate:?}: {}", describe(&action)));
            self.perform(cluster, &action, fate);
            self.changed = true;
        }
    }

    /// A whole pass with no fault. Says whether there was anything to do.
    pub fn pass(&mut self, cluster: &mut Cluster, rng: &mut Rng) -> bool {
        if self.actions.is_empty() {
            self.plan(cluster);
        }
        let count = self.actions.len();
        (0..count).for_each(|_| self.step(cluster, rng, Fate::Done));
        count > 0
    }

    fn plan(&mut self, cluster: &Cluster) {
        if !std::mem::take(&mut self.changed) && self.wake_at.is_none_or(|deadline| deadline > cluster.now) {
            return;
        }
        for name in std::mem::take(&mut self.doubted_nodes) {
            reply(&cluster.nodes, &mut self.fleet.nodes, &name);
        }
        for key in std::mem::take(&mut self.doubted_objects) {
            reply(&cluster.objects, &mut self.fleet.objects, &key);
        }
        let has_driver = |name| self.fleet.pods_on(name).any(|(_, pod)| is_driver(pod) && pod.ready);
        let down = self
            .fleet
            .nodes
            .iter()
            .filter(|(_, node)| node.labels.has(PIN) || node.labels.has(OS))
            .filter(|(name, node)| node.cordon == Cordon::Foreign || !node.ready || !has_driver(name));
        self.known_down = down.map(|(name, _)| name.clone()).collect();
        let plan = plan(
            &[&VENDOR],
            Site {
                fleet: &self.fleet,
                namespace: NAMESPACE,
                operator_image: "",
                startup_taint: "starting",
                proxy: &[],
            },
            cluster.now,
        );
        (self.actions, self.wake_at) = (plan.actions, plan.wake_at);
    }

    fn perform(&mut self, cluster: &mut Cluster, action: &Action, fate: Fate) {
        let precondition = match action {
            Action::PatchNode { node, version, .. } => self.fleet.nodes.precondition(node, *version),
            _ => None,
        };
        let times = match fate {
            Fate::Lost => 0,
            Fate::Repeated => 2,
            _ => 1,
        };
        let mut landed = false;
        for _ in 0..times {
            landed = self.write(cluster, action, precondition);
        }
        let answered = matches!(fate, Fate::Done | Fate::Repeated);
        let fleet = &mut self.fleet;
        match action {
            Action::PatchNode { node, .. } if landed && answered => {
                reply(&cluster.nodes, &mut fleet.nodes, node)
            }
            Action::PatchNode { node, .. } => drop(self.doubted_nodes.insert(node.clone())),
            Action::Apply { key, .. } | Action::Patch { key, .. } if landed && answered => {
                reply(&cluster.objects, &mut fleet.objects, key)
            }
            Action::Delete { key, .. } if answered => {
                fleet.objects.amend(key, |object| object.deleting = true)
            }
            Action::Apply { key, .. } | Action::Patch { key, .. } | Action::Delete { key, .. } => {
                self.doubted_objects.insert(key.clone());
            }
            _ if !answered => {}
            Action::CreatePod { key, .. } if landed => {
                let (key, _) = cluster.pods.iter().find(|(_, pod)| *pod.name == key.name).unwrap();
                reply(&cluster.pods, &mut fleet.pods, key);
            }
            Action::DeletePod { pod, .. } => {
                fleet.pods.amend(pod, |pod| (pod.terminating, pod.ready) = (true, false))
            }
            Action::WriteStatus { key, .. } if landed => reply(&cluster.policies, &mut fleet.policies, key),
            Action::Survey { node, version, with_bystanders, .. } => {
                self.awaits.remove(node);
                fleet.note_survey(
                    NAME,
                    node,
                    Survey { with_bystanders: *with_bystanders, ..survey(cluster, node, *version) },
                );
            }
            Action::Await { node, uids, .. } => {
                if let Some(survey) = fleet.survey_mut(NAME, node) {
                    survey.awaited = true;
                    self.awaits.insert(node.clone(), uids.clone());
                }
            }
            Action::ForgetSurvey { node, .. } => {
                self.awaits.remove(node);
                fleet.surveys.remove(&(NAME, node.clone()));
            }
            Action::Evict { node, uid, dry_run, .. } => {
                let result = if *dry_run { Eviction::Allowed } else { Eviction::Accepted };
                fleet.note_eviction(
                    NAME,
                    node,
                    uid,
                    if landed { Ok(result) } else { Err("a budget".into()) },
                );
            }
            _ => {}
        }
    }

    /// What the API server does with a request. Says whether it was accepted.
    fn write(&self, cluster: &mut Cluster, action: &Action, precondition: Option<u64>) -> bool {
        match action {
            Action::PatchNode { node: name, patch, .. } => {
                let current =
                    cluster.nodes.rows.get(name).filter(|(version, _)| Some(*version) == precondition);
                let Some((_, before)) = current.cloned() else { return false };
                cluster.nodes.edit(name, |node| apply_patch(node, patch));
                promises::node_written(cluster, name, &before, &self.known_down);
            }
            Action::Apply { key, body, .. } => {
                let mut object = stored(body);
                let old = cluster
                    .objects
                    .get(key)
                    .cloned()
                    .unwrap_or_else(|| Object { uid: cluster.uid(), ..Object::default() });
                object.uid = old.uid;
                object.annotations = old.annotations.into_iter().chain(object.annotations).collect();
                cluster.objects.put(key.clone(), object);
            }
            Action::Patch { key, patch } => {
                let metadata = &patch["metadata"];
                if cluster.objects.get(key).is_none_or(|object| metadata["uid"] != *object.uid) {
                    return false;
                }
                cluster.objects.edit(key, |object| {
                    for (name, value) in
                        from_json::<BTreeMap<String, Option<String>>>(&metadata["annotations"])
                    {
                        object.annotations.remove(&name);
                        object.annotations.extend(value.map(|value| (name, value)));
                    }
                    if metadata["ownerReferences"].is_array() {
                        object.owners = from_json(&metadata["ownerReferences"]);
                    }
                });
            }
            Action::Delete { key, uid }
                if cluster.objects.get(key).is_some_and(|object| object.uid == *uid) =>
            {
                promises::daemon_set_deleted(cluster, &key.name);
                cluster.objects.remove(key);
            }
            Action::CreatePod { key, body } => {
                let node: Name = from_json::<String>(&body["spec"]["nodeName"]).into();
                if cluster.pods.iter().any(|(_, pod)| *pod.name == key.name) {
                    return false;
                }
                let origin = Origin { task: Some(NAME.into()), ..Origin::default() };
                let container = &body["spec"]["containers"][0];
                let mut image: String = from_json(&container["image"]);
                if let Some(boot_id) = container["args"][0].as_str() {
                    promises::reboot_asked(cluster, &node, boot_id);
                    image = format!("{image}-{boot_id}");
                }
                cluster.add_pod(&node, &key.name, origin, image);
            }
            Action::DeletePod { pod, .. } => {
                promises::pod_deleted(cluster, pod);
                cluster.terminate(pod);
            }
            Action::Evict { uid, dry_run, .. } => {
                let Some(work) = cluster.work.iter_mut().find(|work| work.uid == *uid) else { return true };
                work.terminating |= !dry_run && !work.protected;
                return !work.protected;
            }
            Action::WriteStatus { key, patch, .. } => {
                if cluster.policies.get(key).is_none_or(|policy| patch["metadata"]["uid"] != *policy.uid) {
                    return false;
                }
                cluster.policies.edit(key, |policy| merge(&mut policy.status, &patch["status"]));
            }
            _ => {}
        }
        true
    }
}

fn describe(action: &Action) -> String {
    match action {
        Action::PatchNode { patch, .. } => format!("{} {}", action.describe(), patch.to_json(0)),
        Action::Patch { patch, .. } => format!("{} {patch}", action.describe()),
        Action::Apply { body, .. } => format!("{} {}", action.describe(), body["metadata"]["annotations"]),
        Action::WriteStatus { patch, .. } => format!("status {}", patch["status"]["rollout"]),
        _ => action.describe(),
    }
}

fn apply_patch(node: &mut Node, patch: &NodePatch) {
    patch.labels.iter().for_each(|(key, value)| set(&mut node.labels, key, value.as_deref()));
    patch.annotations.iter().for_each(|(key, value)| set(&mut node.annotations, key, value.as_deref()));
    node.taints = patch.taints.clone().unwrap_or(node.taints.clone());
    node.cordon = match patch.unschedulable {
        Some(false) => Cordon::None,
        Some(true) if node.cordon == Cordon::None => Cordon::Ours,
        _ => node.cordon,
    };
}

fn merge(target: &mut Value, patch: &Value) {
    let (Some(fields), Some(changes)) = (target.as_object_mut(), patch.as_object()) else {
        return *target = patch.clone();
    };
    for (field, change) in changes {
        match change {
            Value::Null => drop(fields.remove(field)),
            _ => merge(fields.entry(field).or_insert(Value::Null), change),
        }
    }
}

fn stored(body: &Value) -> Object {
    let everything = json!({"f:spec": {}, "f:metadata": {"f:labels": {}, "f:annotations": {}}});
    let mut body = body.clone();
    body["metadata"]["managedFields"] =
        json!([{"manager": FIELD_MANAGER, "operation": "Apply", "fieldsV1": everything}]);
    Seen::<Object>::deserialize(body).unwrap().record
}

fn survey(cluster: &Cluster, node: &Name, node_version: u64) -> Survey {
    let pods = cluster.work.iter().filter(|work| work.node == *node).map(|work| Workload {
        name: work.uid.clone(),
        uid: work.uid.clone(),
        controller: if work.of_daemon_set {
            Controller::DaemonSet("theirs".into())
        } else {
            Controller::Other
        },
        uses_gpu: true,
        asks_for_any_gpu: true,
        is_job: work.is_job,
        gang: work.is_job.then(|| "training".into()),
        gone_by: work.terminating.then_some(cluster.now),
        ..Workload::default()
    });
    Survey { asked_at: cluster.now, node_version, pods: pods.collect(), ..Survey::default() }
}

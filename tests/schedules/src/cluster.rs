//! The truth: what the API server stores, and what controllers, the scheduler and kubelets do to it.

use std::collections::{BTreeMap, BTreeSet};

use crate::fleet::{Cordon, Key, Kind, Name, Node, Object, Origin, Pod, PodKey, PodPhase, Policy};
use crate::stack::{DriverIdentity, UPGRADE_TAINT};
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use crate::admin::{INCURABLE, set};
use crate::promises;
use crate::vendor::{FAULT, NAMESPACE, OS, PIN, REBOOT, REPAIR, VALIDATOR};

/// From a driver being ready to its node's GPUs being on offer.
const PLUGIN_START: SignedDuration = SignedDuration::from_secs(10);

/// The objects of one kind, and the history that a watch replays.
pub struct Store<K, R> {
    pub rows: BTreeMap<K, (u64, R)>,
    /// Entry n made resource version n + 1.
    pub history: Vec<(K, Option<R>)>,
}

impl<K: Ord + Clone, R: Clone + PartialEq> Store<K, R> {
    pub fn new() -> Self {
        Self { rows: BTreeMap::new(), history: Vec::new() }
    }

    pub fn get(&self, key: &K) -> Option<&R> {
        self.rows.get(key).map(|(_, record)| record)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &R)> {
        self.rows.iter().map(|(key, (_, record))| (key, record))
    }

    pub fn put(&mut self, key: K, record: R) {
        if self.get(&key) != Some(&record) {
            self.history.push((key.clone(), Some(record.clone())));
            self.rows.insert(key, (self.history.len() as u64, record));
        }
    }

    pub fn edit(&mut self, key: &K, change: impl FnOnce(&mut R)) {
        if let Some(mut record) = self.get(key).cloned() {
            change(&mut record);
            self.put(key.clone(), record);
        }
    }

    pub fn remove(&mut self, key: &K) {
        if self.rows.remove(key).is_some() {
            self.history.push((key.clone(), None));
        }
    }
}

/// A user's GPU pod.
#[derive(Clone, Debug)]
pub struct Work {
    pub node: Name,
    pub uid: String,
    pub is_job: bool,
    pub of_daemon_set: bool,
    /// A disruption budget forbids its eviction.
    pub protected: bool,
    pub terminating: bool,
}

pub struct Cluster {
    pub now: Timestamp,
    pub nodes: Store<Name, Node>,
    pub objects: Store<Key, Object>,
    pub pods: Store<PodKey, Pod>,
    pub policies: Store<Key, Policy>,
    pub work: Vec<Work>,
    /// The image of each of our pods, by name. It decides how the pod fares.
    pub images: BTreeMap<String, String>,
    /// Since when each node's driver has been ready under a policy.
    pub offers_gpus_since: BTreeMap<Name, Timestamp>,
    pub max_parallel: usize,
    pub max_unavailable: usize,
    /// Whether upgrades include a reboot.
    pub reboots: bool,
    /// How many nodes repair may have out. With 0 it is off, and no node falls sick.
    pub max_in_repair: usize,
    /// The repairs that have had their reboot, by node and start.
    pub rebooted_for: BTreeSet<(Name, Timestamp)>,
    pub uids: u32,
    pub verbose: bool,
}

pub fn identity(daemon_set: &Object) -> DriverIdentity {
    serde_json::from_str(daemon_set.annotation(DriverIdentity::ANNOTATION).unwrap()).unwrap()
}

pub fn is_driver(pod: &Pod) -> bool {
    pod.origin.daemon_set.as_ref().is_some_and(|name| name != VALIDATOR)
}

impl Cluster {
    pub fn log(&self, line: impl FnOnce() -> String) {
        if self.verbose {
            println!("{} {}", self.now, line());
        }
    }

    pub fn uid(&mut self) -> String {
        self.uids += 1;
        self.uids.to_string()
    }

    pub fn random_node(&self, rng: &mut Rng) -> Name {
        rng.choice(self.nodes.rows.keys()).unwrap().clone()
    }

    pub fn pods_on(&self, node: &Name) -> impl Iterator<Item = (&PodKey, &Pod)> {
        self.pods.iter().filter(move |(key, _)| key.node == *node)
    }

    pub fn driver_on(&self, node: &Name) -> Option<(&PodKey, &Pod)> {
        self.pods_on(node).find(|(_, pod)| is_driver(pod))
    }

    pub fn daemon_set(&self, name: &str) -> Option<&Object> {
        self.objects.get(&Key::new(Kind::DaemonSet, NAMESPACE, name))
    }

    pub fn add_pod(&mut self, node: &Name, name: &str, origin: Origin, image: String) -> PodKey {
        let key = PodKey { node: node.clone(), uid: self.uid().into() };
        let name = if name.is_empty() { format!("pod-{}", key.uid) } else { name.to_owned() };
        self.log(|| format!("{name} is made on {node}: {image}"));
        let origin = Origin { namespace: NAMESPACE.into(), ..origin }.into();
        self.pods.put(
            key.clone(),
            Pod { name: name.as_str().into(), origin, created: self.now, ..Pod::default() },
        );
        self.images.insert(name, image);
        key
    }

    pub fn terminate(&mut self, key: &PodKey) {
        self.pods.edit(key, |pod| (pod.terminating, pod.ready) = (true, false));
    }

    pub fn reboot(&mut self, name: &Name, change: impl FnOnce(&mut Node)) {
        self.work.retain(|work| work.node != *name);
        self.offers_gpus_since.remove(name);
        let boot_id = self.uid().into();
        self.nodes.edit(name, |node| {
            node.boot_id = boot_id;
            set(&mut node.conditions, FAULT, None);
            change(node)
        });
        for key in Vec::from_iter(self.pods_on(name).map(|(key, _)| key.clone())) {
            self.pods.edit(&key, |pod| pod.ready = false);
        }
    }

    /// The scheduler places a GPU pod, if the node that it picks can take one.
    pub fn schedule_work(&mut self, rng: &mut Rng) {
        let name = self.random_node(rng);
        let node = self.nodes.get(&name).unwrap();
        let of_daemon_set =
            rng.u8(..8) == 0 && !self.work.iter().any(|work| work.node == name && work.of_daemon_set);
        let is_open = node.cordon == Cordon::None
            && node.ready
            && node.taints.iter().all(|taint| taint.key != UPGRADE_TAINT && taint.key != REPAIR.taint);
        if is_open && self.offers_gpus_since.get(&name).is_some_and(|since| *since + PLUGIN_START <= self.now)
        {
            let (is_job, protected) = (!of_daemon_set && rng.u8(..6) == 0, rng.u8(..10) == 0);
            let work =
                Work { node: name, uid: self.uid(), is_job, of_daemon_set, protected, terminating: false };
            self.log(|| format!("scheduled {work:?}"));
            self.work.push(work);
        }
    }

    pub fn tick_all(&mut self) -> bool {
        let names: Vec<_> = self.nodes.rows.keys().cloned().collect();
        names.iter().filter(|name| self.tick(name)).count() > 0
    }

    /// One round of the DaemonSet controller and the kubelet for a node. Says whether anything changed.
    pub fn tick(&mut self, name: &Name) -> bool {
        let before = (self.pods.history.len(), self.work.len());
        let node = self.nodes.get(name).unwrap().clone();
        let pods: Vec<_> = self.pods_on(name).map(|(key, pod)| (key.clone(), pod.clone())).collect();
        let has_policy = !self.policies.rows.is_empty();
        if node.ready {
            self.run_kubelet(name, &node, &pods);
        }
        let pin = node.labels.get(PIN).filter(|pin| self.daemon_set(pin).is_some());
        match (pods.iter().find(|(_, pod)| is_driver(pod)), pin) {
            (Some((key, pod)), _) if pod.origin.daemon_set.as_deref() != pin => self.terminate(key),
            (None, Some(pin)) => {
                let DriverIdentity { revision, image, .. } = identity(self.daemon_set(pin).unwrap());
                self.add_pod(
                    name,
                    "",
                    Origin { daemon_set: Some(pin.into()), hash: revision, ..Origin::default() },
                    image,
                );
            }
            _ => {}
        }
        match pods.iter().find(|(_, pod)| pod.belongs_to(NAMESPACE, VALIDATOR)) {
            Some((key, _)) if !has_policy => self.terminate(key),
            None if has_policy => {
                self.add_pod(
                    name,
                    "",
                    Origin { daemon_set: Some(VALIDATOR.into()), ..Origin::default() },
                    VALIDATOR.into(),
                );
            }
            _ => {}
        }
        if has_policy && self.driver_on(name).is_some_and(|(_, pod)| pod.ready) {
            self.offers_gpus_since.entry(name.clone()).or_insert(self.now);
        } else {
            self.offers_gpus_since.remove(name);
        }
        before != (self.pods.history.len(), self.work.len())
    }

    fn run_kubelet(&mut self, name: &Name, node: &Node, pods: &[(PodKey, Pod)]) {
        let tainted = node.taints.iter().any(|taint| taint.key == UPGRADE_TAINT);
        for index in (0..self.work.len()).rev() {
            let work = &self.work[index];
            if work.node == *name && work.terminating {
                let work = self.work.remove(index);
                // A cordon does not keep a DaemonSet's pod away.
                if work.of_daemon_set && !tainted {
                    let uid = self.uid();
                    self.work.push(Work { uid, terminating: false, ..work });
                }
            }
        }
        let driver_ready = pods.iter().any(|(_, pod)| is_driver(pod) && pod.ready);
        for (key, pod) in pods {
            let image = self.images[&*pod.name].as_str();
            let fits = node.labels.get(OS).is_none_or(|os| image.ends_with(os));
            match image.split('-').next().unwrap() {
                _ if pod.terminating => self.pods.remove(key),
                _ if pod.ready || pod.phase != PodPhase::Unfinished => {}
                VALIDATOR => self.pods.edit(key, |pod| pod.ready = driver_ready),
                REBOOT => {
                    self.pods.edit(key, |pod| pod.phase = PodPhase::Failed);
                    if image == format!("{REBOOT}-{}", node.boot_id) {
                        promises::rebooted(self, name, &pod.name);
                        return self.reboot(name, |_| {});
                    }
                }
                "diagnose" if node.labels.has(INCURABLE) => {
                    self.pods.edit(key, |pod| pod.phase = PodPhase::Failed)
                }
                "missing" => self.pods.edit(key, |pod| pod.pull_failed = true),
                _ if pod.origin.task.is_some() => {
                    self.pods.edit(key, |pod| (pod.pulled, pod.phase) = (true, PodPhase::Succeeded))
                }
                "hangs" => {}
                version if version == "crashes" || !fits => {
                    self.pods.edit(key, |pod| (pod.restarts, pod.trouble) = (3, Some("it crashes".into())))
                }
                _ => self.pods.edit(key, |pod| (pod.ready, pod.trouble) = (true, None)),
            }
        }
    }
}

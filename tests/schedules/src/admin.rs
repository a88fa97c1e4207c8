//! What people, and bad luck, do to the cluster.

use std::collections::BTreeMap;

use crate::api::status::RepairStep;
use crate::fleet::{Cordon, Key, Kind, Labels, Name, Node, Object, Policy, Spec};
use crate::stack::annotation;
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Taint;
use serde_json::{Value, json};

use crate::cluster::{Cluster, Store};
use crate::promises;
use crate::vendor::{FAULT, NAMESPACE, OS, PROGRESS, REPAIR, REQUESTED, SKIP};

pub const FINAL_VERSION: &str = "last";
pub const THEIR_TAINT: &str = "theirs";
/// One of the annotations that the operator also sets.
pub const THEIR_MARK: &str = "karpenter.sh/do-not-disrupt";
/// A node with this label fails its test.
pub const INCURABLE: &str = "incurable";
const VERSIONS: [&str; 8] = ["first", "second", "second", "third", "crashes", "crashes", "hangs", "missing"];

pub fn policy_key() -> Key {
    Key::new(Kind::ClusterPolicy, "", "policy")
}

pub fn set(labels: &mut Labels, key: &str, value: Option<&str>) {
    let mut map = labels.to_map();
    match value {
        Some(value) => map.insert(key.into(), value.into()),
        None => map.remove(key),
    };
    *labels = map.into();
}

pub fn install(rng: &mut Rng, verbose: bool) -> Cluster {
    let mut cluster = Cluster {
        now: Timestamp::from_second(1_800_000_000).unwrap(),
        nodes: Store::new(),
        objects: Store::new(),
        pods: Store::new(),
        policies: Store::new(),
        work: Vec::new(),
        images: BTreeMap::new(),
        offers_gpus_since: BTreeMap::new(),
        max_parallel: rng.usize(1..=3),
        max_unavailable: rng.usize(1..=3),
        reboots: rng.u8(..4) == 0,
        max_in_repair: [0, 0, 1, 2][rng.usize(..4)],
        rebooted_for: Default::default(),
        uids: 0,
        verbose,
    };
    cluster.objects.put(Key::new(Kind::Namespace, "", NAMESPACE), Object::default());
    for index in 0..rng.usize(2..=4) {
        join(&mut cluster, format!("n{index}").into(), rng.u8(..5) == 0);
    }
    let safeguards = json!({
        "canary": {"nodes": usize::from(rng.u8(..3) > 0), "soakSeconds": if rng.u8(..5) == 0 { 30 } else { 0 }},
        "onFailure": if rng.u8(..5) == 0 { "Halt" } else { "Rollback" },
        "maxJobWaitSeconds": ([None, Some(0), Some(30)][rng.usize(..3)]),
        "validationJob": (rng.u8(..6) == 0).then(|| json!({"image": "test"})),
        "timeoutSeconds": 600,
    });
    create_policy(&mut cluster, safeguards);
    cluster
}

fn create_policy(cluster: &mut Cluster, safeguards: Value) {
    let spec = Spec(json!({
        "version": VERSIONS[0], "automatic": true, "reboot": cluster.reboots, "safeguards": safeguards,
        "maxParallel": cluster.max_parallel, "maxUnavailable": cluster.max_unavailable,
        "repair": {"enable": cluster.max_in_repair > 0, "maxNodesInRepair": cluster.max_in_repair},
    }));
    cluster.log(|| format!("the policy is created: {}", spec.0));
    let policy = Policy { uid: cluster.uid(), spec, ..Policy::default() };
    cluster.policies.put(policy_key(), policy);
}

fn join(cluster: &mut Cluster, name: Name, marked: bool) {
    let uid: Box<str> = cluster.uid().into();
    let mut node = Node { boot_id: uid.clone(), uid, created: cluster.now, ready: true, ..Node::default() };
    set(&mut node.labels, OS, Some("a"));
    set(&mut node.annotations, THEIR_MARK, marked.then_some("theirs"));
    cluster.nodes.put(name, node);
}

fn edit(cluster: &mut Cluster, change: impl FnOnce(&mut Value)) {
    cluster.policies.edit(&policy_key(), |policy| {
        change(&mut policy.spec.0);
        policy.generation += 1;
    });
    cluster.log(|| {
        format!(
            "the spec is {:?}",
            cluster.policies.get(&policy_key()).map(|policy| policy.spec.0.to_string())
        )
    });
}

pub fn begin_upgrade(cluster: &mut Cluster, rng: &mut Rng) {
    cluster.now += SignedDuration::from_mins(1);
    (0..3).for_each(|_| cluster.schedule_work(rng));
    if cluster.max_in_repair > 0 {
        let name = cluster.random_node(rng);
        cluster.nodes.edit(&name, |node| set(&mut node.conditions, FAULT, Some("True")));
    }
    edit(cluster, |spec| spec["version"] = json!(VERSIONS[rng.usize(1..VERSIONS.len())]));
}

pub fn retry(cluster: &mut Cluster) {
    cluster.log(|| "retry".into());
    let token = cluster.uid();
    cluster
        .policies
        .edit(&policy_key(), |policy| drop(policy.annotations.insert(annotation::RETRY.into(), token)));
}

pub fn meddle(cluster: &mut Cluster, rng: &mut Rng) {
    let name = cluster.random_node(rng);
    let flag = rng.u8(..3) == 0;
    if cluster.max_in_repair > 0 && rng.u8(..3) == 0 {
        return meddle_with_repair(cluster, &name, rng.u8(..12), flag);
    }
    match rng.u8(..32) {
        0..3 => edit(cluster, |spec| spec["version"] = json!(VERSIONS[rng.usize(..VERSIONS.len())])),
        3 => edit(cluster, |spec| spec["safeguards"]["paused"] = json!(flag)),
        4 => edit(cluster, |spec| spec["automatic"] = json!(!flag)),
        5 => retry(cluster),
        6 | 7 if cluster.policies.rows.is_empty() => create_policy(cluster, json!({})),
        6 if flag => {
            cluster.log(|| "the policy is deleted".into());
            cluster.policies.remove(&policy_key());
            cluster.offers_gpus_since.clear();
        }
        8 => replace(cluster, &name),
        9 => {
            cluster.log(|| format!("the driver pod of {name} is deleted"));
            if let Some((key, _)) = cluster.driver_on(&name) {
                cluster.terminate(&key.clone());
            }
        }
        10 if flag => reboot(cluster, &name, ["a", "b"][rng.usize(..2)]),
        11..15 => cluster.work.retain(|work| work.node != name || work.of_daemon_set),
        choice => {
            cluster.nodes.edit(&name, |node| meddle_with_node(node, choice, flag));
            cluster.log(|| format!("{name} is meddled with ({choice}, {flag})"));
        }
    }
}

fn meddle_with_repair(cluster: &mut Cluster, name: &Name, choice: u8, flag: bool) {
    cluster.log(|| format!("the health of {name} is meddled with ({choice}, {flag})"));
    if choice == 0 {
        return edit(cluster, |spec| spec["repair"]["enable"] = json!(!flag));
    }
    cluster.nodes.edit(name, |node| match choice {
        1 => set(&mut node.conditions, FAULT, None),
        2 => set(&mut node.labels, INCURABLE, Some("true")),
        3 => set(&mut node.labels, if flag { REPAIR.abort_label } else { REPAIR.resume_label }, Some("true")),
        4 => node.taints.retain(|taint| taint.key != REPAIR.taint),
        _ => set(&mut node.conditions, FAULT, Some("True")),
    });
}

/// Returns the nodes whose repair has failed to service.
pub fn take_back(cluster: &mut Cluster) {
    for name in Vec::from_iter(cluster.nodes.rows.keys().cloned()) {
        cluster.nodes.edit(&name, |node| {
            if promises::repair(node).is_some_and(|repair| repair.step == RepairStep::Failed) {
                node.taints.retain(|taint| taint.key != REPAIR.taint);
            }
        });
    }
}

fn meddle_with_node(node: &mut Node, choice: u8, flag: bool) {
    match choice {
        15..18 => node.cordon = Cordon::Foreign,
        18..22 => node.cordon = Cordon::None,
        22 | 23 => node.ready = !flag,
        24 => set(&mut node.labels, SKIP, flag.then_some("true")),
        25 => set(&mut node.annotations, REQUESTED, Some("true")),
        26 if node.labels.get(PROGRESS) == Some("failed") => {
            set(&mut node.labels, PROGRESS, Some("required"))
        }
        // Discovery labels vanish and return.
        27 => match (node.labels.get(OS).map(str::to_owned), node.labels.get("hidden").map(str::to_owned)) {
            (Some(os), _) if flag => {
                set(&mut node.labels, "hidden", Some(&os));
                set(&mut node.labels, OS, None);
            }
            (None, hidden) => set(&mut node.labels, OS, hidden.as_deref()),
            _ => {}
        },
        28 if node.taints.iter().all(|taint| taint.key != THEIR_TAINT) => {
            node.taints.push(Taint {
                key: THEIR_TAINT.into(),
                effect: "PreferNoSchedule".into(),
                ..Taint::default()
            });
        }
        _ => set(&mut node.labels, "unrelated", flag.then_some("true")),
    }
}

fn replace(cluster: &mut Cluster, name: &Name) {
    cluster.log(|| format!("{name} is deleted and joins again"));
    for key in Vec::from_iter(cluster.pods_on(name).map(|(key, _)| key.clone())) {
        cluster.pods.remove(&key);
    }
    cluster.work.retain(|work| work.node != *name);
    cluster.offers_gpus_since.remove(name);
    cluster.nodes.remove(name);
    join(cluster, name.clone(), false);
}

fn reboot(cluster: &mut Cluster, name: &Name, os: &str) {
    cluster.log(|| format!("{name} reboots into {os}"));
    cluster.reboot(name, |node| set(&mut node.labels, OS, Some(os)));
}

/// Removes every obstacle that is somebody else's to remove, and asks for a good driver.
pub fn mend(cluster: &mut Cluster) {
    cluster.log(|| "the faults stop".into());
    if cluster.policies.rows.is_empty() {
        create_policy(cluster, json!({}));
    }
    edit(cluster, |spec| {
        (spec["version"], spec["automatic"]) = (json!(FINAL_VERSION), json!(true));
        spec["safeguards"]["paused"] = json!(false);
    });
    cluster.work.retain(|work| !work.is_job && !work.protected);
    for name in Vec::from_iter(cluster.nodes.rows.keys().cloned()) {
        cluster.nodes.edit(&name, |node| {
            node.ready = true;
            set(&mut node.labels, SKIP, None);
            set(&mut node.labels, INCURABLE, None);
            set(&mut node.conditions, FAULT, None);
            meddle_with_node(node, 27, false);
            if node.cordon == Cordon::Foreign {
                node.cordon = Cordon::None;
            }
        });
    }
}

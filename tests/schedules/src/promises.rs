//! The promises, checked against the truth at each write that could break one.

use std::collections::BTreeSet;

use crate::fleet::{Cordon, Name, Node, PodKey};
use crate::rollout::{Phase, RepairState, State};

use crate::admin::{FINAL_VERSION, THEIR_MARK, THEIR_TAINT, policy_key};
use crate::cluster::{Cluster, identity, is_driver};
use crate::vendor::{OS, PIN, REPAIR, STATE};

fn state(node: &Node) -> Option<State> {
    node.annotations.get(STATE).map(|text| State::parse(text).unwrap())
}

pub fn repair(node: &Node) -> Option<RepairState> {
    node.annotations.get(REPAIR.state_annotation).map(|text| RepairState::parse(text).unwrap())
}

fn is_held(node: &Node) -> bool {
    node.annotations.has(STATE) || node.annotations.has(REPAIR.state_annotation)
}

pub fn node_written(cluster: &Cluster, name: &Name, before: &Node, known_down: &BTreeSet<Name>) {
    let after = cluster.nodes.get(name).unwrap();
    the_budget_holds(cluster, name, before, known_down);
    let pod =
        cluster.driver_on(name).filter(|(_, pod)| pod.origin.daemon_set.as_deref() == before.labels.get(PIN));
    if let Some((key, _)) = pod.filter(|_| before.labels.get(PIN) != after.labels.get(PIN)) {
        pod_deleted(cluster, key);
    }
    a_bad_driver_is_on_one_node(cluster);
    we_undo_only_what_we_did(before, after);
}

fn the_budget_holds(cluster: &Cluster, name: &Name, before: &Node, known_down: &BTreeSet<Name>) {
    let states: Vec<_> = cluster.nodes.iter().filter_map(|(_, node)| state(node)).collect();
    let ours = cluster.nodes.iter().filter(|(_, node)| node.cordon == Cordon::Ours);
    assert!(ours.into_iter().all(|(_, node)| node.annotations.has(STATE)), "a cordon of ours has no state");
    let repairs =
        cluster.nodes.iter().filter(|(_, node)| node.annotations.has(REPAIR.state_annotation)).count();
    assert!(repairs <= cluster.max_in_repair, "more nodes are in repair than maxNodesInRepair allows");
    let held = cluster.nodes.iter().filter(|(_, node)| is_held(node)).count();
    assert_eq!(held, states.len() + repairs, "a node is in an upgrade and a repair at once");
    assert!(held <= cluster.max_unavailable, "more nodes are held than maxUnavailable allows");
    let active = states.iter().filter(|state| !matches!(state.phase, Phase::Waiting | Phase::Failed));
    assert!(
        active.count() <= cluster.max_parallel,
        "more nodes are upgrading than maxParallelUpgrades allows"
    );

    let is_new = !is_held(before) && is_held(cluster.nodes.get(name).unwrap());

    let down = cluster.nodes.iter().filter(|(name, node)| is_held(node) || known_down.contains(*name));
    if is_new && before.labels.has(PIN) && !known_down.contains(name) {
        assert!(down.count() <= cluster.max_unavailable, "a working node was taken while others were down");
    }
}

fn a_bad_driver_is_on_one_node(cluster: &Cluster) {
    let mut tried = BTreeSet::new();
    for state in cluster.nodes.iter().filter_map(|(_, node)| state(node)) {
        let is_bad = cluster.daemon_set(&state.to).is_some_and(|to| identity(to).version == "crashes");
        let has_canaries = cluster
            .policies
            .history
            .iter()
            .flat_map(|(_, policy)| policy)
            .all(|policy| policy.spec.0["safeguards"]["canary"]["nodes"] != 0);
        if is_bad && has_canaries && state.phase == Phase::Installing && !state.returning && !state.by_hand {
            assert!(
                tried.insert(state.revision),
                "a driver that never worked is being installed on two nodes"
            );
        }
    }
}

fn we_undo_only_what_we_did(before: &Node, after: &Node) {
    assert!(
        before.cordon != Cordon::Foreign || after.cordon == Cordon::Foreign,
        "somebody else's cordon was lifted"
    );
    let has_taint = |node: &Node| node.taints.iter().any(|taint| taint.key == THEIR_TAINT);
    assert_eq!(has_taint(before), has_taint(after), "somebody else's taint was changed");
    let has_mark = |node: &Node| node.annotations.get(THEIR_MARK) == Some("theirs");
    assert_eq!(has_mark(before), has_mark(after), "somebody else's annotation was changed");
}

pub fn pod_deleted(cluster: &Cluster, key: &PodKey) {
    let is_working_driver = cluster.pods.get(key).is_some_and(|pod| is_driver(pod) && pod.ready);
    let is_busy = cluster.work.iter().any(|work| work.node == key.node);
    assert!(!(is_working_driver && is_busy), "the driver of {} is removed under GPU work", key.node);
}

pub fn reboot_asked(cluster: &Cluster, name: &Name, boot_id: &str) {
    let is_busy = cluster.work.iter().any(|work| work.node == *name);
    let node = cluster.nodes.get(name).unwrap();
    let takes_effect = &*node.boot_id == boot_id;
    // No request for a pod can depend on a taint that a person has just removed.
    let was_reopened = repair(node).is_some_and(|repair| !repair.keeps_pods_off(node));
    assert!(!(is_busy && takes_effect) || was_reopened, "{name} is rebooted under GPU work");
}

pub fn rebooted(cluster: &mut Cluster, name: &Name, pod: &str) {
    if let Some(repair) = repair(cluster.nodes.get(name).unwrap()).filter(|_| pod.contains("repair")) {
        assert!(
            cluster.rebooted_for.insert((name.clone(), repair.started)),
            "one repair reboots {name} twice"
        );
    }
}

pub fn daemon_set_deleted(cluster: &Cluster, name: &str) {
    for (key, _) in cluster.pods.iter().filter(|(_, pod)| pod.origin.daemon_set.as_deref() == Some(name)) {
        pod_deleted(cluster, key);
    }
}

pub fn converged(cluster: &Cluster) {
    let status = &cluster.policies.get(&policy_key()).unwrap().status;
    for (name, node) in cluster.nodes.iter() {
        let image =
            cluster.driver_on(name).filter(|(_, pod)| pod.ready).map(|(_, pod)| &cluster.images[&*pod.name]);
        let wanted = format!("{FINAL_VERSION}-{}", node.labels.get(OS).unwrap());
        assert_eq!(image, Some(&wanted), "{name} does not run the wanted driver: {status}");
        assert_eq!(node.cordon, Cordon::None, "{name} stays cordoned: {status}");
        assert!(
            node.annotations.iter().all(|(key, value)| value == "theirs" || key == REPAIR.record_annotation),
            "{name} keeps {:?}",
            node.annotations
        );
        assert!(node.taints.iter().all(|taint| taint.key == THEIR_TAINT), "{name} keeps a taint");
    }
    assert!(cluster.pods.iter().all(|(_, pod)| pod.origin.task.is_none()), "a short-lived pod is left");
    assert_eq!(status["rollout"]["phase"], "Complete", "{status}");
}

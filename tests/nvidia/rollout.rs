//! What holds an upgrade up, pass by pass and with a clock of the test's own.

use std::collections::BTreeMap;

use gpu_operator::action::Action;
use gpu_operator::api::status::{RolloutPhase, RolloutStatus};
use gpu_operator::fleet::{Controller, Cordon, Eviction, Key, Kind, Name, REVISION, Survey, Workload};
use gpu_operator::nvidia::VENDOR;
use gpu_operator::plan::{Plan, plan};
use gpu_operator::rollout::forecast::removals;
use gpu_operator::stack::{from_json, to_json};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::world::*;

/// Nodes that work on one driver, and a policy that wants another.
struct Upgrade {
    world: World,
    now: Timestamp,
    /// What a survey of each node finds.
    pods: BTreeMap<String, Vec<Workload>>,
    pulls_fail: bool,
}

fn spec(version: &str, rules: &str) -> String {
    json!({"driver": {"version": version, "upgradePolicy": merged(yaml("autoUpgrade: true"), yaml(rules))}})
        .to_string()
}

impl Upgrade {
    fn new(nodes: usize, rules: &str) -> Self {
        let (world, now) =
            (World::with(&spec("570.1", rules)), Timestamp::from_second(1_800_000_000).unwrap());
        let mut upgrade = Self { world, now, pods: BTreeMap::new(), pulls_fail: false };
        let names: Vec<_> = (1..=nodes).map(|index| format!("gpu-{index}")).collect();
        for name in &names {
            upgrade.world.gpu_node(name, "{}");
            upgrade.world.edit(name, |node| node.ready = true);
        }
        upgrade.after(0);
        names.iter().for_each(|name| upgrade.bring_up(name, DRIVER));
        assert_eq!(upgrade.after(0).phase, RolloutPhase::Complete);
        upgrade.world.policy(&spec("580.2", rules));
        upgrade
    }

    fn bring_up(&mut self, node: &str, driver: &str) {
        let revision = self.world.revision();
        self.world.label(node, &[(PIN, driver)]);
        self.world.store_pod(json!({
            "metadata": {
                "name": "driver", "namespace": NAMESPACE, "uid": "driver", "annotations": {REVISION: revision},
                "ownerReferences": [{"kind": "DaemonSet", "name": driver, "uid": "1", "controller": true}],
            },
            "spec": {"nodeName": node},
            "status": {"conditions": [{"type": "Ready", "status": "True"}]},
        }));
        self.world.run_pod(node, VALIDATOR, true);
    }

    fn plan(&self) -> Plan {
        plan(&[&VENDOR], self.world.site(), self.now)
    }

    /// Lets time pass, and performs actions until none is left that this world knows.
    fn after(&mut self, seconds: i64) -> RolloutStatus {
        self.now += SignedDuration::from_secs(seconds);
        for _ in 0..200 {
            let mut plan = self.plan();
            if plan.actions.into_iter().filter_map(|action| self.perform(action)).count() == 0 {
                return plan.reports.remove(0).status.rollout.unwrap_or_default();
            }
        }
        panic!("the actions never end");
    }

    fn perform(&mut self, action: Action) -> Option<()> {
        let Self { world, now, .. } = self;
        match action {
            Action::Apply { key, body, .. } if world.fleet.objects.get(&key).is_none() => {
                world.store(key.kind, body)
            }
            Action::PatchNode { node, patch, .. } => world.write(&node, &patch),
            Action::CreatePod { key, mut body } => {
                let failed = json!({"waiting": {"reason": "ErrImagePull"}});
                let state = if self.pulls_fail { failed } else { json!({"terminated": {}}) };
                body["status"] = json!({"containerStatuses": [{"state": state}]});
                body["metadata"]["uid"] = json!(key.name);
                body["metadata"]["creationTimestamp"] = json!(now);
                world.store_pod(body);
            }
            Action::Survey { node, version, .. } => {
                let pods = self.pods.get(&*node).cloned().unwrap_or_default();
                let survey = Survey { asked_at: *now, node_version: version, pods, ..Survey::default() };
                world.fleet.note_survey("nvidia", &node, survey);
            }
            Action::Evict { node, uid, dry_run, .. } => {
                let eviction = if dry_run { Eviction::Allowed } else { Eviction::Accepted };
                world.fleet.note_eviction("nvidia", &node, &uid, Ok(eviction));
            }
            _ => return None,
        }
        Some(())
    }

    fn run(&mut self, node: &str, pod: Workload) {
        self.pods.insert(node.into(), vec![pod]);
    }

    fn gpu_pod(&self, name: &str, tolerations: Value) -> Workload {
        Workload {
            name: name.into(),
            uid: name.into(),
            created: self.now,
            uses_gpu: true,
            controller: Controller::Other,
            tolerations: from_json(&tolerations),
            ..Workload::default()
        }
    }

    fn is_cordoned(&self) -> bool {
        self.world.fleet.nodes.get(NODE).unwrap().cordon != Cordon::None
    }

    fn has_old_driver(&self) -> bool {
        self.world.fleet.nodes.get(NODE).unwrap().labels.get(PIN) == Some(DRIVER)
    }
}

fn reasons(status: &RolloutStatus) -> Vec<&str> {
    status.blockers.iter().map(|blocker| blocker.reason.as_str()).collect()
}

/// Until the pod has been evicted, and the node has been seen empty.
fn having_evicted(tolerations: Value) -> Upgrade {
    let mut upgrade = Upgrade::new(1, "{}");
    upgrade.run(NODE, upgrade.gpu_pod("first", tolerations));
    upgrade.after(1);
    assert!(upgrade.is_cordoned());
    upgrade.pods.clear();
    upgrade.after(30);
    upgrade.after(1);
    upgrade
}

#[test]
fn a_pod_that_tolerates_only_the_cordon_is_kept_away_by_a_taint() {
    let upgrade = having_evicted(json!([{"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}]));
    assert_eq!(upgrade.world.fleet.nodes.get(NODE).unwrap().taints[0].key, "gpu-operator.dev/upgrade");
    assert!(!upgrade.has_old_driver());
}

#[test]
fn after_a_pod_that_tolerates_everything_the_node_must_stay_empty_for_a_while() {
    let mut upgrade = having_evicted(json!([{"operator": "Exists"}]));
    assert!(upgrade.has_old_driver());
    upgrade.after(15);
    assert!(!upgrade.has_old_driver());
}

#[test]
fn a_node_to_which_such_a_pod_returns_is_handed_back() {
    let mut upgrade = having_evicted(json!([{"operator": "Exists"}]));
    upgrade.run(NODE, upgrade.gpu_pod("second", json!([{"operator": "Exists"}])));
    let status = upgrade.after(15);
    assert_eq!((status.phase, reasons(&status)), (RolloutPhase::Stalled, vec!["NotEmptied"]));
    assert!(status.blockers[0].message.contains("second uses a GPU and tolerates"), "{status:?}");
    assert!(upgrade.has_old_driver() && !upgrade.is_cordoned());
}

#[test]
fn a_job_that_is_stuck_in_terminating_is_named_and_keeps_its_driver() {
    let mut upgrade = Upgrade::new(1, "{}");
    let job = Workload { is_job: true, ..upgrade.gpu_pod("job", json!([])) };
    upgrade.run(NODE, Workload { gone_by: Some(upgrade.now + SignedDuration::from_secs(60)), ..job });
    assert_eq!(reasons(&upgrade.after(1)), ["WaitingForJobs"]);
    assert_eq!(reasons(&upgrade.after(100)), ["PodStuck"]);
    assert!(upgrade.has_old_driver());
}

#[test]
fn when_the_registry_goes_down_after_the_canary_few_nodes_keep_trying() {
    let mut upgrade = Upgrade::new(40, "{}");
    upgrade.pulls_fail = true;
    upgrade.after(1);
    let names = upgrade.world.fleet.objects_of(Kind::DaemonSet, NAMESPACE).map(|(key, _)| key.name.clone());
    let new = names.filter(|name| name.starts_with(DRIVER)).max().unwrap();
    upgrade.bring_up("gpu-9", &new);
    assert_eq!(upgrade.after(1).blocked, 20);
    assert_eq!(upgrade.world.fleet.pods.iter().filter(|(_, pod)| pod.pull_failed).count(), 20);
}

#[test]
fn somebody_elses_daemon_set_with_a_like_name_is_no_validator() {
    let mut upgrade = Upgrade::new(2, "maxUnavailable: 1");
    let stranger = format!("{VALIDATOR}-of-theirs");
    upgrade.world.store(Kind::DaemonSet, json!({"metadata": {"name": stranger, "namespace": NAMESPACE}}));
    upgrade.world.run_pod("gpu-2", &stranger, true);
    upgrade.world.run_pod("gpu-2", VALIDATOR, false);
    upgrade.world.label("gpu-2", &[("nvidia.com/gpu-driver-upgrade.skip", "true")]);
    assert_eq!(reasons(&upgrade.after(1)), ["BudgetExhausted", "Skipped"]);
}

#[test]
fn a_node_whose_old_daemon_set_was_deleted_is_named() {
    let mut upgrade = Upgrade::new(1, "paused: true");
    upgrade.run(NODE, upgrade.gpu_pod("serve", json!([])));
    assert_eq!(reasons(&upgrade.after(1)), ["Paused"]);
    upgrade.world.fleet.objects.observe_deletion(&Key::new(Kind::DaemonSet, NAMESPACE, DRIVER), u64::MAX);
    let status = upgrade.after(1);
    assert_eq!((status.phase, reasons(&status)), (RolloutPhase::Stalled, vec!["DriverDeleted", "Paused"]));
}

#[test]
fn a_driver_pod_that_is_refused_is_named_at_once() {
    let mut upgrade = having_evicted(json!([]));
    let pin = upgrade.world.fleet.nodes.get(NODE).unwrap().labels.get(PIN).unwrap().to_owned();
    upgrade
        .world
        .fleet
        .objects
        .amend(&Key::new(Kind::DaemonSet, NAMESPACE, &pin), |it| it.uid = "new".into());
    upgrade.world.store(Kind::Event, json!({
        "metadata": {"name": "event", "namespace": NAMESPACE}, "involvedObject": {"uid": "new"}, "message": "exceeded quota",
    }));
    let status = upgrade.after(1);
    assert!(
        reasons(&status) == ["PodRefused"] && status.blockers[0].message.contains("exceeded quota"),
        "{status:?}"
    );
}

#[test]
fn a_daemon_set_forgets_the_failures_of_the_revision_that_it_had_before() {
    const FAILURES: &str = "gpu-operator.dev/failures";
    let mut upgrade = Upgrade::new(1, "{}");
    upgrade.world.policy(&spec("570.1", "{}"));
    let failure = json!([{
        "node": NODE, "revision": "earlier", "attempt": "", "weight": "Fatal", "message": "", "since": upgrade.now,
    }]);
    upgrade.world.fleet.objects.amend(&Key::new(Kind::DaemonSet, NAMESPACE, DRIVER), |daemon_set| {
        daemon_set.annotations.insert(FAILURES.into(), failure.to_string());
    });
    let clears = |action: &Action| matches!(action, Action::Patch { patch, .. } if patch["metadata"]["annotations"].get(FAILURES) == Some(&Value::Null));
    assert!(upgrade.plan().actions.iter().any(clears));
}

#[test]
fn status_waits_for_a_look_at_pods_only_if_it_has_blockers_to_keep() {
    let mut upgrade = Upgrade::new(2, "{}");
    upgrade.world.label("gpu-2", &[("nvidia.com/gpu-driver-upgrade.skip", "true")]);
    let mut writes_status_with = |status: Value| {
        let key = Key::new(Kind::ClusterPolicy, "", "cluster-policy");
        upgrade.world.fleet.policies.amend(&key, |policy| policy.status = status);
        loop {
            let actions = upgrade.plan().actions;
            if actions.iter().any(|action| matches!(action, Action::Survey { .. })) {
                return actions.iter().any(|action| matches!(action, Action::WriteStatus { .. }));
            }
            assert!(actions.into_iter().filter_map(|action| upgrade.perform(action)).count() > 0);
        }
    };
    let blocker =
        json!({"node": NODE, "reason": "LocalData", "message": "", "since": "2027-01-01T00:00:00Z"});
    let blocked = merged(to_json(RolloutStatus::default()), json!({"blockers": [blocker]}));
    assert!(writes_status_with(json!({"observedGeneration": 0})));
    assert!(!writes_status_with(json!({"observedGeneration": 0, "rollout": blocked})));
}

#[test]
fn a_node_that_is_pinned_to_no_driver_has_none_to_lose() {
    let mut world = World::with("driver: {enabled: false}");
    world.label(NODE, &[(PIN, "none")]);
    world.label("gpu-2", &[(PIN, DRIVER)]);
    assert_eq!(removals(&VENDOR.driver, &world.stacks().stacks, &world.fleet), [&Name::from("gpu-2")]);
}

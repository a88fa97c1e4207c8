//! What starts a repair and what holds one up, pass by pass and with a clock of the test's own.

use gpu_operator::action::Action;
use gpu_operator::api::status::{RepairStatus, RepairStep};
use gpu_operator::fleet::{Controller, Cordon, Kind, Survey, Workload};
use gpu_operator::nvidia::VENDOR;
use gpu_operator::plan::plan;
use jiff::Timestamp;
use regex::Regex;
use serde_json::{Value, json};

use crate::world::*;

const FAULT: &str = "NVIDIAGPUFellOffBus";
const MIG_STATE: &str = "nvidia.com/mig.config.state";
const GRACE: i64 = 600;

/// Nodes that bring their driver, and work.
struct Ward {
    world: World,
    seconds: i64,
    /// What each survey finds.
    pods: Vec<Workload>,
}

fn spec(rules: &str) -> String {
    let section = merged(yaml("enable: true"), yaml(rules));
    json!({"driver": {"enabled": false}, "remediationWorkflow": section}).to_string()
}

impl Ward {
    fn new(nodes: usize, rules: &str) -> Self {
        let mut ward = Self { world: World::with(&spec(rules)), seconds: 1_800_000_000, pods: Vec::new() };
        for name in (1..=nodes).map(|index| format!("gpu-{index}")) {
            ward.world.gpu_node(&name, "{}");
            ward.world.edit(&name, |node| node.ready = true);
            ward.world.run_pod(&name, VALIDATOR, true);
            ward.world.run_pod(&name, PLUGIN, true);
            ward.offer(&name, 8);
        }
        assert_eq!(ward.after(0), []);
        ward
    }

    fn offer(&mut self, name: &str, gpus: u32) {
        self.world.edit(name, |node| set(&mut node.allocatable, "nvidia.com/gpu", Some(&gpus.to_string())));
    }

    fn report(&mut self, name: &str, status: Option<&str>) {
        self.world.edit(name, |node| set(&mut node.conditions, FAULT, status));
    }

    fn crash(&mut self, name: &str, restarts: u32) {
        let key = self.world.run_pod(name, VALIDATOR, false);
        self.world.fleet.pods.amend(&key, |pod| pod.init_restarts = restarts);
    }

    /// Lets time pass, and performs node writes and surveys until there are none.
    fn status(&mut self, seconds: i64) -> RepairStatus {
        self.seconds += seconds;
        let now = Timestamp::from_second(self.seconds).unwrap();
        for _ in 0..20 {
            let (mut plan, mut is_settled) = (plan(&[&VENDOR], self.world.site(), now), true);
            for action in plan.actions {
                match action {
                    Action::PatchNode { node, patch, .. } => self.world.write(&node, &patch),
                    Action::Survey { node, version, .. } => {
                        let survey = Survey {
                            asked_at: now,
                            node_version: version,
                            with_bystanders: true,
                            pods: self.pods.clone(),
                            ..Survey::default()
                        };
                        self.world.fleet.note_survey("nvidia", &node, survey);
                    }
                    _ => continue,
                }
                is_settled = false;
            }
            if is_settled {
                return plan.reports.remove(0).status.repair.unwrap_or_default();
            }
        }
        panic!("the writes never end");
    }

    fn after(&mut self, seconds: i64) -> Vec<(String, RepairStep)> {
        self.status(seconds).nodes.into_iter().map(|node| (node.fault, node.step)).collect()
    }

    #[track_caller]
    fn expect(&mut self, seconds: i64, step: RepairStep, words: &str) {
        let first = self.status(seconds).nodes.remove(0);
        assert!(first.step == step && first.message.contains(words), "{first:?}");
    }

    fn map(&mut self, entry: &str) {
        let data = json!({"workflow": format!("- {{nodeCondition: {FAULT}, {entry}}}")});
        self.world.store(
            Kind::ConfigMap,
            json!({"metadata": {"name": "own", "namespace": NAMESPACE}, "data": data}),
        );
    }

    /// With a mapping that has neither reboot nor test, from the fault until it only has to clear.
    fn go_to_clearing(&mut self) {
        self.report(NODE, Some("True"));
        self.expect(0, RepairStep::Draining, "");
        self.expect(1, RepairStep::Starting, "validator is being replaced");
        let uid = format!("new-{}", self.seconds);
        self.world.replace_pod(NODE, VALIDATOR, &uid);
        self.expect(0, RepairStep::Clearing, "is True");
    }

    fn steer(&mut self, word: &str) {
        self.world.label(NODE, &[(&format!("gpu-operator.dev/repair.{word}"), "true")]);
    }

    fn taints(&self) -> Vec<String> {
        let taints = &self.world.fleet.nodes.get(NODE).unwrap().taints;
        taints.iter().map(|taint| format!("{}:{}", taint.key, taint.effect)).collect()
    }
}

fn mapped(rules: &str, entry: &str) -> Ward {
    let mut ward = Ward::new(4, &merged(yaml("config: {name: own}"), yaml(rules)).to_string());
    ward.map(entry);
    ward
}

#[test]
fn a_missing_gpu_is_a_fault_once_it_outlasts_the_grace_period() {
    for (rules, expected) in
        [("{}", vec![("GPUMissing".into(), RepairStep::Draining)]), ("builtInTriggers: false", vec![])]
    {
        let mut ward = Ward::new(4, rules);
        for gpus in [7, 8, 7] {
            ward.offer(NODE, gpus);
            assert_eq!([ward.after(0), ward.after(GRACE - 1)], [[], []]);
        }
        assert_eq!(ward.after(1), expected);
    }
}

#[test]
fn fewer_gpus_on_purpose_are_no_fault_and_become_the_new_count() {
    let changes: [fn(&mut World); 4] = [
        |world| world.label(NODE, &[("nvidia.com/mig.config", "all-7g.80gb")]),
        |world| world.label(NODE, &[(MIG_STATE, "success")]),
        |world| world.label(NODE, &[("nvidia.com/device-plugin.config", "unshared")]),
        |world| {
            let key = world.run_pod(NODE, PLUGIN, true);
            world.fleet.pods.amend(&key, |pod| {
                pod.origin =
                    gpu_operator::fleet::Origin { hash: "new".into(), ..(*pod.origin).clone() }.into()
            });
        },
    ];
    for change in changes {
        let mut ward = Ward::new(4, "{}");
        change(&mut ward.world);
        assert_eq!(ward.after(0), []);
        ward.offer(NODE, 4);
        assert_eq!([ward.after(5), ward.after(GRACE), ward.after(GRACE)], [[], [], []]);
        ward.offer(NODE, 3);
        ward.after(0);
        ward.expect(GRACE, RepairStep::Draining, "");
    }
}

#[test]
fn nothing_starts_in_an_upgrade_or_a_mig_change_or_on_a_node_that_opts_out() {
    let causes: [fn(&mut World); 3] = [
        |world| world.annotate(NODE, "gpu-operator.dev/nvidia-upgrade", "from a newer release"),
        |world| world.label(NODE, &[(MIG_STATE, "pending")]),
        |world| world.label(NODE, &[("gpu-operator.dev/repair.skip", "true")]),
    ];
    for cause in causes {
        let mut ward = Ward::new(4, "{}");
        cause(&mut ward.world);
        ward.offer(NODE, 0);
        ward.report(NODE, Some("True"));
        assert_eq!([ward.after(0), ward.after(2 * GRACE)], [[], []]);
    }
}

#[test]
fn a_clock_that_is_set_back_does_not_hold_an_empty_node_in_its_drain() {
    let mut ward = mapped("{}", "skipRebootStep: true");
    ward.report(NODE, Some("True"));
    ward.expect(0, RepairStep::Draining, "");
    ward.seconds -= 3600;
    ward.world.fleet.resume(Timestamp::from_second(ward.seconds).unwrap());
    ward.expect(0, RepairStep::Draining, "");
    ward.expect(1, RepairStep::Starting, "");
}

#[test]
fn a_validator_is_a_fault_only_if_it_goes_on_failing_and_works_elsewhere() {
    let mut ward = Ward::new(2, "{}");
    ward.crash(NODE, 3);
    assert_eq!([ward.after(0), ward.after(GRACE)], [[], []]);
    ward.crash("gpu-2", 3);
    ward.crash(NODE, 4);
    assert_eq!([ward.after(0), ward.after(GRACE)], [[], []]);
    ward.world.run_pod("gpu-2", VALIDATOR, true);
    ward.after(0);
    ward.crash(NODE, 5);
    assert_eq!(ward.after(GRACE), [("GPUStackFailing".into(), RepairStep::Draining)]);
}

#[test]
fn repairs_keep_to_their_limits_and_to_the_budget_of_upgrades() {
    for (nodes, rules, faulty, cordoned, taken, waits_for) in [
        (3, "{}", 1, 0, 1, ""),
        (100, "{}", 20, 0, 20, ""),
        (100, "{}", 21, 0, 0, "too many nodes"),
        (100, "maxNodesInRepair: 21", 21, 0, 21, ""),
        (11, "maxNodesInRepair: 20%", 3, 0, 0, "too many nodes"),
        (8, "maxParallelWorkflows: 1", 2, 0, 1, "maxParallelWorkflows"),
        (8, "{}", 2, 1, 1, "2 nodes out of service"),
    ] {
        let mut ward = Ward::new(nodes, rules);
        (1..=faulty).for_each(|index| ward.report(&format!("gpu-{index}"), Some("True")));
        (0..cordoned).for_each(|index| {
            ward.world.edit(&format!("gpu-{}", nodes - index), |it| it.cordon = Cordon::Foreign)
        });
        let status = ward.status(0);
        assert_eq!((status.in_repair, status.breaker_open), (taken, taken == 0), "{status:?}");
        assert!(status.nodes.last().unwrap().message.contains(waits_for), "{status:?}");
    }
}

#[test]
fn a_node_returns_only_once_its_fault_has_stayed_away_whatever_becomes_of_the_mapping() {
    let mut ward = mapped("{}", "skipRebootStep: true");
    ward.go_to_clearing();
    ward.map("skipRebootStep: perhaps");
    ward.report("gpu-2", Some("True"));
    assert!(ward.world.problems()[0].contains(&format!("entry 1 ({FAULT}): skipRebootStep")));
    ward.report(NODE, Some("Unknown"));
    ward.expect(0, RepairStep::Clearing, "is Unknown");
    ward.expect(900, RepairStep::Failed, "has not cleared within 15m");
    ward.report(NODE, None);
    ward.expect(0, RepairStep::Confirming, "");
    ward.expect(59, RepairStep::Confirming, "");
    assert_eq!((ward.after(1), ward.taints()), (vec![], vec![]));
}

#[test]
fn a_node_that_keeps_failing_stays_out_with_its_history() {
    let mut ward =
        mapped("{}", "skipRebootStep: true, recoveryPolicy: {maxAllowedRunsPerWindow: 2, windowSize: 1h}");
    for pause in [3600, 0, 0] {
        ward.go_to_clearing();
        ward.report(NODE, None);
        ward.after(0);
        assert_eq!([ward.after(60), ward.after(pause)], [[], []]);
    }
    ward.report(NODE, Some("True"));
    ward.after(0);
    ward.expect(1, RepairStep::Failed, "after 2 repairs within 1h");
    ward.report(NODE, None);
    assert_eq!(ward.status(1_000_000).nodes[0].history.len(), 4);

    ward.world.edit(NODE, |node| node.taints.clear());
    assert_eq!(ward.after(0), []);
    assert!(!ward.world.marks(NODE).to_string().contains("history"));
}

#[test]
fn labels_approve_resume_and_abort_and_the_users_marks_come_and_go() {
    let rules = "{autoStartWorkflow: false, nodeRemediationLabels: {team: repair},
        nodeRemediationTaints: [{key: sick, effect: NoExecute}]}";
    let mut ward = mapped(rules, "physicalActionNeeded: true, notifyRemediationMessage: Reseat the tray.");
    ward.world.label(NODE, &[("team", "vision")]);
    ward.steer("resume");
    ward.after(0);
    ward.report(NODE, Some("True"));
    ward.expect(0, RepairStep::AwaitingApproval, "repair.resume=true");
    assert_eq!(ward.taints(), [""; 0]);

    ward.steer("resume");
    ward.expect(0, RepairStep::Draining, "");
    assert_eq!(
        (ward.taints(), ward.world.marks(NODE)["team"].take()),
        (vec!["sick:NoSchedule".into()], json!("repair"))
    );
    ward.expect(1, RepairStep::Paused, "Reseat the tray.");
    assert_eq!(ward.taints(), ["sick:NoSchedule"]);
    assert!(ward.world.stack("cluster-policy").not_in_effect[0].contains("NoSchedule is written"));
    ward.steer("abort");
    ward.expect(0, RepairStep::Failed, "aborted");
    ward.steer("resume");
    ward.after(0);
    ward.expect(1, RepairStep::Paused, "");
    ward.steer("resume");
    ward.expect(0, RepairStep::Rebooting, "");
    ward.expect(900, RepairStep::Failed, "within 15m");

    ward.world.policy("driver: {enabled: false}");
    ward.after(0);
    let marks = ward.world.marks(NODE);
    assert_eq!((ward.taints(), &marks["team"]), (vec![], &json!("vision")));
    assert!(
        ["repair", "health", "karpenter"].iter().all(|word| !marks.to_string().contains(word)),
        "{marks}"
    );
}

#[test]
fn a_quarantined_node_is_left_to_the_autoscaler_and_an_argo_template_is_reported() {
    let mut ward = mapped("{}", "workflowTemplate: ours");
    ward.report(NODE, Some("True"));
    assert_eq!(ward.after(0), []);
    assert!(ward.world.stack("cluster-policy").not_in_effect[0].contains("such as ours, are unsupported"));
    ward.map("quarantineOnly: true");
    ward.after(0);
    ward.expect(1, RepairStep::Quarantined, "");
    assert_eq!(ward.taints(), ["nvidia-gpu-unhealthy:NoSchedule"]);
    assert!(!ward.world.marks(NODE).to_string().contains("karpenter"));
}

#[test]
fn the_sample_detector_raises_the_conditions_of_the_built_in_mapping_for_fatal_errors_only() {
    let sample = include_str!("../../config/samples/nvidia/node-problem-detector.yaml");
    let file = yaml(sample.split("---").next().unwrap())["data"]["xid.json"].take();
    let monitor: Value = serde_json::from_str(file.as_str().unwrap()).unwrap();
    let usual = VENDOR.driver.repair.usual_conditions;
    assert_eq!(Vec::from_iter(items(&monitor["conditions"]).map(|it| it["type"].as_str().unwrap())), usual);
    for (code, expected) in [
        (79, Some(usual[0])),
        (48, Some(usual[1])),
        (119, Some(usual[2])),
        (13, None),
        (94, None),
        (179, None),
    ] {
        let line = format!("NVRM: Xid (PCI:0000:79:00): {code}, pid=48, name=python, details");
        // The detector anchors each pattern at the end of the line.
        let matches = |rule: &&Value| {
            Regex::new(&format!(r"{}\z", rule["pattern"].as_str().unwrap())).unwrap().is_match(&line)
        };
        assert_eq!(
            items(&monitor["rules"]).find(matches).and_then(|rule| rule["condition"].as_str()),
            expected
        );
    }
}

#[test]
fn a_layout_that_is_edited_under_its_old_name_is_learnt_anew() {
    let mut ward = Ward::new(4, "{}");
    for (state, gpus) in [("success", 8), ("pending", 4), ("success", 4)] {
        ward.world.label(NODE, &[(MIG_STATE, state)]);
        ward.offer(NODE, gpus);
        assert_eq!([ward.after(0), ward.after(GRACE), ward.after(GRACE)], [[], [], []]);
    }
}

#[test]
fn a_node_does_not_return_while_its_device_plugin_is_down() {
    let mut ward = mapped("{}", "skipRebootStep: true");
    ward.go_to_clearing();
    ward.report(NODE, None);
    let key = ward.world.run_pod(NODE, PLUGIN, false);
    ward.expect(61, RepairStep::Clearing, "not ready");
    ward.world.fleet.pods.observe_deletion(&key, u64::MAX);
    ward.expect(61, RepairStep::Clearing, "has no pod");
}

#[test]
fn a_repair_follows_an_edit_of_the_taints_and_outlasts_a_mistake() {
    let mut ward = mapped("{}", "skipRebootStep: true");
    ward.go_to_clearing();
    let plugin = ward.world.pod(PLUGIN);
    ward.world.policy(&spec("nodeRemediationLabels: {a: b c}"));
    ward.expect(0, RepairStep::Clearing, "is True");
    assert_eq!(ward.world.pod(PLUGIN), plugin);
    ward.world.policy(&spec("nodeRemediationTaints: [{key: sick, effect: NoSchedule}]"));
    ward.expect(0, RepairStep::Clearing, "is True");
    assert_eq!(ward.taints(), ["sick:NoSchedule"]);
}

#[test]
fn a_person_who_cordons_aborts_or_takes_back_is_not_overruled() {
    let mut ward = Ward::new(4, "{}");
    ward.world.edit(NODE, |node| node.cordon = Cordon::Foreign);
    ward.report(NODE, Some("True"));
    ward.expect(0, RepairStep::AwaitingApproval, "cordoned");
    ward.steer("abort");
    ward.world.edit(NODE, |node| node.cordon = Cordon::None);
    ward.expect(0, RepairStep::Waiting, "repair.abort");
    ward.world.unlabel(NODE, &["gpu-operator.dev/repair.abort"]);
    ward.expect(0, RepairStep::Draining, "");
    ward.world.edit(NODE, |node| node.taints.clear());
    assert_eq!([ward.after(0), ward.after(GRACE)], [[], []]);
    ward.report(NODE, None);
    ward.after(0);
    ward.report(NODE, Some("True"));
    ward.expect(0, RepairStep::Draining, "");
}

#[test]
fn a_node_that_has_been_left_out_fills_its_place_and_does_not_open_the_breaker() {
    let mut ward = mapped("{}", "quarantineOnly: true");
    ward.report(NODE, Some("True"));
    ward.after(0);
    ward.after(1);
    ward.report("gpu-2", Some("True"));
    let status = ward.status(0);
    assert_eq!((status.faulty, status.in_repair, status.waiting, status.breaker_open), (2, 1, 1, false));
}

#[test]
fn a_monitor_stays_and_a_drain_that_cannot_end_calls_a_person() {
    let mut ward = Ward::new(4, "{}");
    let mounts_device =
        |controller| Workload { name: "p".into(), uses_gpu: true, controller, ..Workload::default() };
    ward.pods = vec![mounts_device(Controller::DaemonSet("monitor".into()))];
    ward.pods.push(Workload { asks_for_any_gpu: true, ..mounts_device(Controller::Kubelet) });
    ward.report(NODE, Some("True"));
    ward.expect(0, RepairStep::Draining, "static pod");
    assert_eq!([ward.status(299).need_person, ward.status(1).need_person], [0, 1]);
    ward.pods.pop();
    ward.expect(30, RepairStep::Rebooting, "");
}

//! AMD's side of repairs: its names, its test, the mapping from an image, and the history object.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::config::Config;
use super::driver;
use super::operands::component::{after_driver, pull_secrets};
use super::operands::{config_manager, test_runner};
use crate::api::amd::DriverType;
use crate::api::common::{NameRef, non_empty};
use crate::api::mapping::Test;
use crate::fleet::{Key, Kind, MAPPING_IMAGE, Node};
use crate::stack::pod::{Container, Pods, Volume, literal};
use crate::stack::repair::{NodeRecord, Repair, RepairNames};
use crate::stack::{Problem, Site, Stack, bounded_name, from_json, reboot_pod, to_json};

pub const NAMES: RepairNames = RepairNames {
    state_annotation: "gpu-operator.dev/amd-repair",
    record_annotation: "gpu-operator.dev/amd-health",
    taint: "amd-gpu-unhealthy",
    resume_label: "operator.amd.com/gpu-force-resume-workflow",
    abort_label: "operator.amd.com/gpu-abort-workflow",
    event_reason: "AMDGPUUnhealthy",
    usual_conditions: &[],
    frameworks: &["RVS", "AGFHC"],
    usual_recipe: "gst_single",
    test_pod,
    is_plugin: |name| name.ends_with("-device-plugin"),
    layout_labels: &[
        "dcm.amd.com/gpu-config-profile",
        config_manager::STATE_LABEL,
        "amd.com/compute-memory-partition",
    ],
    is_reconfiguring: |node| node.taints.iter().any(|taint| taint.key == "amd-dcm"),
    is_misconfigured: |node| node.labels.get(config_manager::STATE_LABEL) == Some("failure"),
    unhealthy_label: |node| {
        let mut states = node.labels.with_prefix("metricsexporter.amd.com.gpu.");
        states.find(|(key, value)| key.ends_with(".state") && *value == "unhealthy").map(|(key, _)| key)
    },
};

const PROFILE: &str = "gpu-operator.dev/test-profile";

/// Comes before the operands, which must tolerate its taints.
pub fn rules(site: Site, stack: &mut Stack, config: &Config) -> Option<Repair> {
    let given = config.spec.remediation_workflow.as_ref().filter(|it| it.enable == Some(true))?;
    let secrets = stack.attempt(pull_secrets(stack, config, None, "")).unwrap_or_default();
    let reboot = reboot_pod(site.operator_image, driver::REBOOT_ACCOUNT).pull_secrets(secrets.clone());
    let named = given.config.as_ref().and_then(NameRef::name);
    let from_image = bounded_name(&stack.key.name, "-default-conditional-workflow-mappings");
    let image = non_empty(&given.config_map_image).filter(|_| named.is_none());
    let made =
        image.and_then(|_| stack.fleet.objects.get(&Key::new(Kind::ConfigMap, stack.namespace, &from_image)));
    let source = named.or(made.map(|_| from_image.as_str()));
    let mut rules = Repair::read(stack, &NAMES, given, source, to_json(reboot.spec));
    if let Some(image) =
        image.filter(|image| made.is_none_or(|made| made.annotation(MAPPING_IMAGE) != Some(image)))
    {
        rules.mapping_pod = Some(to_json(mapping_pod(stack, image, &from_image).pull_secrets(secrets).spec));
        if made.is_none() {
            rules.remedies.clear();
        }
    }
    Some(rules)
}

fn mapping_pod(stack: &Stack, image: &str, name: &str) -> Pods {
    let mark = json!({"metadata": {"annotations": {MAPPING_IMAGE: image}, "ownerReferences": [stack.owner_reference()]}});
    let main = Container::new("mapping", image)
        .telling_last_words()
        .command(["sh", "-c", &literal(include_str!("apply-mapping.sh")), "apply-mapping"])
        .args([name, stack.namespace, &literal(&mark.to_string()), "/remediation/configmap.yaml"]);
    let mut pods = Pods::new("", &[], "amd-gpu-operator-remediation").container(main);
    pods.spec.automount_service_account_token = Some(true);
    pods
}

fn test_pod(stack: &Stack, node: &str, _: &Node, test: &Test) -> Result<Option<Value>, Problem> {
    let config = Config::read(stack, false)?;
    if config.driver_type() != DriverType::Container {
        return Ok(None);
    }
    let runner = config.spec.test_runner.clone().unwrap_or_default().operand;
    let own_image = config.spec.remediation_workflow.as_ref().and_then(|it| non_empty(&it.tester_image));
    // The pod's own annotation stands in for a ConfigMap, which would have to be removed again.
    let mut profile = Volume::empty_dir("config", "/etc/test-runner/");
    let item = json!({"path": "config.json", "fieldRef": {"fieldPath": format!("metadata.annotations['{PROFILE}']")}});
    profile.source = from_json(&json!({"name": "config", "downwardAPI": {"items": [item]}}));
    let mut main =
        test_runner::container("test", own_image.or(non_empty(&runner.image)), "MANUAL", test_runner::LOGS)
            .privileged()
            .telling_last_words()
            .mount(Volume::directory("dri", "/dev/dri"))
            .mount(Volume::host("kfd", "/dev/kfd").of_type("CharDevice"))
            .mount(Volume::created_directory("logs", test_runner::LOGS))
            .mount(profile);
    main.spec.image_pull_policy = runner.image_pull_policy.clone();
    let secrets = pull_secrets(stack, &config, runner.image_registry_secret.as_ref(), "testRunner")?;
    let pods = Pods::new("", &[], "amd-gpu-operator-test-runner").container(main).pull_secrets(secrets);
    let mut spec = after_driver(pods, &config, DriverType::Container).spec;
    spec.automount_service_account_token = Some(true);

    let case = json!({
        "Framework": if test.framework.is_empty() { NAMES.frameworks[0] } else { &test.framework },
        "Recipe": test.recipe,
        "Iterations": test.iterations(),
        "StopOnFailure": test.stop_on_failure,
        "TimeoutSeconds": test.seconds(),
    });
    let triggers = json!({node: {"TestParameters": {"MANUAL": {"TestCases": [case]}}}});
    let file = json!({"TestConfig": {"GPU_HEALTH_CHECK": {"TestLocationTrigger": triggers}}});
    Ok(Some(json!({"metadata": {"annotations": {PROFILE: file.to_string()}}, "spec": spec})))
}

/// Each namespace's RemediationWorkflowStatus goes to its oldest DeviceConfig that repairs.
pub fn add_histories(stacks: &mut [Stack]) {
    type Runs = BTreeMap<String, BTreeMap<String, Vec<Value>>>;
    let mut histories = BTreeMap::<&str, (usize, Runs)>::new();
    for (index, stack) in stacks.iter().enumerate().filter(|(_, stack)| stack.repair.is_some()) {
        let (_, runs) = histories.entry(stack.namespace).or_insert((index, Runs::new()));
        for name in stack.nodes.iter().filter(|(_, member)| !member.is_guest).map(|(name, _)| name) {
            for run in
                stack.fleet.nodes.get(name).into_iter().flat_map(|it| NodeRecord::of(&NAMES, it).history)
            {
                let started = run.started.0;
                let entry = json!({
                    "name": format!("{name}-{}", started.as_second()),
                    "startTime": started.strftime("%F %T UTC").to_string(),
                });
                runs.entry(name.to_string()).or_default().entry(run.fault).or_default().push(entry);
            }
        }
    }
    for (index, runs) in histories.into_values() {
        stacks[index].add(Kind::RemediationWorkflowStatus, "default", json!({"status": runs}));
    }
}

//! The least that a vendor can be: a driver for each OS, an upgrade policy and one fault.

use crate::api::upgrade::Safeguards;
use crate::fleet::{GpuSigns, Kind};
use crate::stack::pod::{Container, Pods};
use crate::stack::repair::{Repair, RepairNames};
use crate::stack::{
    Driver, DriverIdentity, DriverNames, Member, Progress, Site, Stack, Stacks, Upgrade, Vendor,
    VendorUpgrade, Wish, from_json,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::{Value, json};

pub const NAME: &str = "toy";
pub const NAMESPACE: &str = "gpus";
pub const OS: &str = "os";
pub const PIN: &str = "pin";
pub const STATE: &str = "state";
pub const PROGRESS: &str = "progress";
pub const SKIP: &str = "skip";
pub const REQUESTED: &str = "requested";
pub const VALIDATOR: &str = "validator";
const TAINT: &str = "upgrading";
pub const REBOOT: &str = "reboot";

pub const FAULT: &str = "Sick";

pub const REPAIR: RepairNames = RepairNames {
    state_annotation: "repair",
    record_annotation: "health",
    taint: "sick",
    resume_label: "resume",
    abort_label: "abort",
    event_reason: "Repair",
    usual_conditions: &[FAULT],
    frameworks: &[],
    usual_recipe: "any",
    test_pod: |_, _, _, _| Ok(Some(json!({"spec": {"containers": [{"image": "diagnose"}]}}))),
    is_plugin: |_| false,
    layout_labels: &[],
    is_reconfiguring: |_| false,
    is_misconfigured: |_| false,
    unhealthy_label: |_| None,
};

pub static VENDOR: Vendor = Vendor {
    name: NAME,
    cluster_kinds: &[Kind::ClusterPolicy],
    rival_lease: "",
    rival_finalizer: None,
    stacks,
    status: |_, _| json!({}),
    ready_reason: "Ready",
    no_nodes_reason: "Empty",
    driver: DriverNames {
        vendor: NAME,
        signs: GpuSigns {
            resource_prefixes: &[],
            dra_driver: "",
            device_prefixes: &[],
            visible_devices_env: None,
            client_gate: None,
        },
        pin_label: PIN,
        state_annotation: STATE,
        progress_label: PROGRESS,
        progress_value: |progress| match progress {
            Progress::Done => "done",
            Progress::Required => "required",
            Progress::Failed => "failed",
            _ => "busy",
        },
        skip_label: SKIP,
        drain_skip_label: None,
        requested_annotation: REQUESTED,
        safe_load_annotation: None,
        taint: Some(TAINT),
        starts_on_pod_deletion: true,
        replaces_host_driver: false,
        model_label: "model",
        driver_pod_label: ("app", "driver"),
        is_validator: |name| name == VALIDATOR,
        dra_label: None,
        has_gpu: |_| true,
        event_reason: "Upgrade",
        repair: REPAIR,
    },
};

fn stacks(site: Site<'_>) -> Stacks<'_> {
    let policies = site.fleet.policies_of(Kind::ClusterPolicy).into_iter();
    let stacks = policies.map(|(key, policy)| fill(Stack::new(site, key, policy, site.namespace)));
    Stacks { stacks: stacks.collect(), ..Stacks::default() }
}

fn fill(mut stack: Stack) -> Stack {
    let spec = &stack.policy.spec.0;
    let rules = VendorUpgrade {
        automatic: spec["automatic"] == true,
        max_parallel: from_json(&spec["maxParallel"]),
        max_unavailable: Some(IntOrString::Int(from_json(&spec["maxUnavailable"]))),
        reboot: spec["reboot"] == true,
        ..VendorUpgrade::default()
    };
    stack.upgrade =
        Upgrade::new("", rules, &from_json::<Safeguards>(&spec["safeguards"]), stack.policy).unwrap();
    if spec["repair"]["enable"] == true {
        let given = from_json(&spec["repair"]);
        stack.repair = Some(Repair::read(&mut stack, &REPAIR, &given, None, reboot_pod()));
    }
    for (name, node) in stack.fleet.nodes.iter() {
        let wish = node.labels.get(OS).map_or(Wish::Hold, |os| {
            Wish::Driver(stack.drivers.iter().position(|known| known.identity.pool == os).unwrap_or_else(
                || {
                    stack.drivers.push(driver(&stack, from_json(&spec["version"]), os));
                    stack.drivers.len() - 1
                },
            ))
        });
        stack.nodes.insert(name.clone(), Member { driver: wish, validated: true, ..Member::default() });
    }
    stack
}

fn driver(stack: &Stack, version: String, os: &str) -> Driver {
    let image = format!("{version}-{os}");
    let mut pods =
        Pods::new("driver", &[("app", "driver")], "driver").container(Container::new("driver", &image));
    pods.spec.tolerations = from_json(&json!([{"key": TAINT, "operator": "Exists"}]));
    let (vendor, family, pool) = (NAME.into(), "driver".into(), os.into());
    let identity = DriverIdentity { vendor, family, pool, version, image, revision: String::new() };
    let driver =
        Driver::new(stack, identity, &Value::Null, json!({"containers": [{}]}), |_| Ok(pods.clone().build()));
    Driver { reboot_pod: Some(reboot_pod()), ..driver.unwrap() }
}

fn reboot_pod() -> Value {
    json!({"containers": [{"image": REBOOT}]})
}

//! AMD's own status fields.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::driver::{NAMES, progress_value};
use super::operands::{config_manager, device_plugin, metrics_exporter};
use crate::api::amd::{DeploymentStatus, ModuleStatus};
use crate::fleet::Node;
use crate::stack::{Health, NodeDriver, Progress, Stack, StoredDriver, to_json};

/// In a larger fleet, each entry holds only the node's state.
const DETAILED_NODES: usize = 500;
/// Entries beyond this are left out, as etcd takes no object over 1.5 MiB.
const MODULE_STATUS_BYTES: usize = 800 * 1024;
/// What an entry with only a state takes, besides the node's name.
const ENTRY_BYTES: usize = 40;

pub fn fields(stack: &Stack, health: &Health) -> Value {
    let operands = [device_plugin::COMPONENT, metrics_exporter::COMPONENT, config_manager::COMPONENT]
        .map(|component| (component.field, health.operands.get(&component.object_name(stack.key)).copied()));
    let ready_drivers = health.drivers.values().filter(|driver| driver.ready_since.is_some()).count();
    let driver = ("driver", Some((health.drivers.len() as u32, ready_drivers as u32)));
    let mut status = json!({});
    for (field, counts) in operands.into_iter().chain([driver]) {
        if let Some((desired @ 1.., available)) = counts {
            status[field] = to_json(DeploymentStatus {
                nodes_matching_selector_number: desired.cast_signed(),
                desired_number: desired.cast_signed(),
                available_number: available.cast_signed(),
            });
        }
    }
    if !health.drivers.is_empty() {
        status["nodeModuleStatus"] = to_json(modules(stack, health));
    }
    status
}

fn modules<'h>(stack: &Stack, health: &'h Health) -> BTreeMap<&'h str, ModuleStatus> {
    let stored = StoredDriver::all(stack.fleet, NAMES.vendor);
    let (mut entries, mut bytes) = (BTreeMap::new(), 0);
    for (name, driver) in &health.drivers {
        let Some(node) = stack.fleet.nodes.get(name) else { continue };
        let earlier = stack.policy.status["nodeModuleStatus"][&**name]["status"].as_str();
        let mut entry = ModuleStatus {
            status: state(node, driver, earlier).map(str::to_owned),
            ..ModuleStatus::default()
        };
        if health.drivers.len() <= DETAILED_NODES {
            let pin = node.labels.get(NAMES.pin_label).filter(|_| driver.ready_since.is_some());
            let loaded = stored.iter().find(|stored| Some(&*stored.key.name) == pin);
            let text = |format, time: Option<Timestamp>| time.map(|time| time.strftime(format).to_string());
            entry.container_image = loaded.map(|loaded| loaded.identity.image.clone());
            entry.kernel_version = loaded.map(|_| node.system.kernel_version.clone());
            entry.last_transition_time = text("%F %T +0000 UTC", driver.ready_since);
            entry.upgrade_start_time = text("%F %T UTC", driver.upgrade_started);
            entry.boot_id = Some(node.boot_id.to_string());
        }
        bytes += name.len() + ENTRY_BYTES;
        if bytes <= MODULE_STATUS_BYTES {
            entries.insert(&**name, entry);
        }
    }
    entries
}

/// The node's state label, told apart further as the vendor does. `earlier` is what status last said.
fn state<'n>(node: &'n Node, driver: &NodeDriver, earlier: Option<&str>) -> Option<&'n str> {
    let label = node.labels.get(NAMES.progress_label)?;
    let is_first_install = earlier.is_none_or(|earlier| earlier.starts_with("Install-"));
    Some(if label == progress_value(Progress::Done) && is_first_install {
        if driver.ready_since.is_some() { "Install-Complete" } else { "Install-In-Progress" }
    } else if node.annotations.has(&NAMES.setback_annotation()) {
        "Drain-Failed"
    } else {
        label
    })
}

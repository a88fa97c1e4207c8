//! The fields that are accepted but have no effect. Status lists those that are set.

use serde_json::Value;

use super::cluster_policy::uses_nvidia_drivers;
use super::context::uses_cdi;
use super::driver::{AUTO_DRAIN, has_driver_toolkit};
use crate::api::nvidia::{ClusterPolicySpec, DriverType, NvidiaDriverSpec};
use crate::fleet::Fleet;
use crate::stack::not_in_effect;

/// A node is served or not; there is nothing to prefer.
const PREFERRED_NODES: &str = "nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution";

pub const CLUSTER_POLICY: &[&str] = &[
    "driver.rollingUpdate",
    PREFERRED_NODES,
    "operator.annotations",
    "operator.defaultGPUMode",
    "operator.labels",
    "psp",
];
pub const NVIDIA_DRIVER: &[&str] = &[PREFERRED_NODES];
pub const ONLY_FOR_OPENSHIFT: &[&str] = &["operator.initContainer", "operator.use_ocp_driver_toolkit"];
const ONLY_FOR_GPU_DRIVERS: &[&str] = &[
    "gdrcopy",
    "gds",
    "kernelModuleType=auto",
    "livenessProbe",
    "rdma",
    "readinessProbe",
    "startupProbe",
    "useOpenKernelModules",
];

pub fn of_cluster_policy(spec: &ClusterPolicySpec, stored: &Value, fleet: &Fleet) -> Vec<String> {
    let toolkit = has_driver_toolkit(fleet, spec);
    let precompiled = spec.driver.use_precompiled == Some(true);
    let mut found = listed(
        stored,
        &[
            (true, CLUSTER_POLICY),
            (precompiled, &["driver.certConfig", "driver.repoConfig"]),
            (toolkit && !precompiled, &["driver.args", "gdrcopy.args", "gds.args"]),
            (toolkit, &["vgpuManager.args"]),
            (!fleet.is_openshift(), ONLY_FOR_OPENSHIFT),
            (!uses_cdi(spec), &["cdi.default"]),
            (uses_nvidia_drivers(spec), &["driver.version"]),
        ],
    );
    for section in ["driver/manager", "vfioManager/driverManager", "vgpuManager/driverManager"] {
        found.extend(auto_drain(stored, section));
    }
    found
}

pub fn of_nvidia_driver(spec: &NvidiaDriverSpec, stored: &Value, driver_toolkit: bool) -> Vec<String> {
    let precompiled = spec.use_precompiled == Some(true);
    let mut found = listed(
        stored,
        &[
            (true, NVIDIA_DRIVER),
            (precompiled, &["certConfig", "repoConfig"]),
            (driver_toolkit && !precompiled, &["args", "gdrcopy.args", "gds.args"]),
            (spec.driver_type == Some(DriverType::VgpuHostManager), ONLY_FOR_GPU_DRIVERS),
        ],
    );
    found.extend(auto_drain(stored, "manager"));
    found
}

fn listed(stored: &Value, lists: &[(bool, &[&str])]) -> Vec<String> {
    lists.iter().filter(|(applies, _)| *applies).flat_map(|(_, paths)| not_in_effect(stored, paths)).collect()
}

fn auto_drain(stored: &Value, section: &str) -> Option<String> {
    let env = stored.pointer(&format!("/{section}/env"))?.as_array()?;
    let index =
        env.iter().position(|variable| variable["name"] == AUTO_DRAIN && variable["value"] == "true")?;
    Some(format!("spec.{}.env[{index}]", section.replace('/', ".")))
}

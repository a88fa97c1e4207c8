//! The fields of a DeviceConfig that are accepted and have no effect.

use serde_json::Value;

use super::operands::{rbac_proxy, service_monitor};
use crate::api::amd::{DeviceConfigSpec, DriverType, ServiceType};
use crate::stack::not_in_effect;

const IGNORE_DAEMON_SETS: &str = "driver.upgradePolicy.nodeDrainPolicy.ignoreDaemonSets";

pub const INERT: [&str; 3] = [
    // Our own image reboots nodes and binds VFIO.
    "commonConfig.utilsContainer",
    "metricsExporter.resource.claims",
    // An upgrade moves the DaemonSet pods that use a GPU, and no others.
    IGNORE_DAEMON_SETS,
];

pub fn fields(stored: &Value, spec: &DeviceConfigSpec) -> Vec<String> {
    let mut found = not_in_effect(stored, &INERT);
    // Of this one field, it is `false` that asks for something.
    found.retain(|field| !field.ends_with(IGNORE_DAEMON_SETS));
    if IGNORE_DAEMON_SETS.split('.').fold(stored, |value, step| &value[step]) == false {
        found.push(format!("spec.{IGNORE_DAEMON_SETS}"));
    }
    let mut needs = |what: &str, paths: &[&str]| {
        found.extend(not_in_effect(stored, paths).iter().map(|field| format!("{field} (it needs {what})")));
    };
    if spec.driver.as_ref().is_some_and(|driver| driver.enable == Some(false)) {
        needs("driver.enable", &["driver.blacklist", "driver.kernelModuleConfig"]);
    }
    match &spec.driver {
        Some(driver) if driver.driver_type.unwrap_or_default() != DriverType::Container => {
            needs("driverType container", &["driver.useSourceImage", "driver.imageBuild.sourceImageRepo"]);
        }
        Some(driver) if driver.use_source_image != Some(true) => {
            needs("driver.useSourceImage", &["driver.imageBuild.sourceImageRepo"]);
        }
        _ => {}
    }
    match spec.driver.as_ref().map(|driver| driver.driver_type.unwrap_or_default()) {
        Some(DriverType::Container) => needs("a passthrough driverType", &["driver.vfioConfig"]),
        Some(DriverType::PfPassthrough) => {
            needs("a driverType with a module", &["driver.kernelModuleConfig"])
        }
        _ => {}
    }
    match spec.metrics_exporter.as_ref().filter(|exporter| exporter.operand.enable == Some(true)) {
        None => needs("the metrics exporter", &["testRunner.enable"]),
        Some(exporter) => {
            if exporter.service_type != Some(ServiceType::NodePort) {
                needs("serviceType NodePort", &["metricsExporter.nodePort"]);
            }
            if rbac_proxy::settings(exporter).is_none() {
                needs(
                    "rbacConfig.enable",
                    &[
                        "metricsExporter.rbacConfig.clientCAConfigMap",
                        "metricsExporter.rbacConfig.secret",
                        "metricsExporter.rbacConfig.staticAuthorization",
                    ],
                );
            }
            match rbac_proxy::settings(exporter) {
                Some(proxy) if !rbac_proxy::serves_https(proxy) => needs(
                    "HTTPS",
                    &["metricsExporter.rbacConfig.secret", "metricsExporter.rbacConfig.clientCAConfigMap"],
                ),
                None if service_monitor::settings(exporter).is_some() => needs(
                    "the RBAC proxy",
                    &[
                        "metricsExporter.prometheus.serviceMonitor.authorization",
                        "metricsExporter.prometheus.serviceMonitor.bearerTokenFile",
                        "metricsExporter.prometheus.serviceMonitor.tlsConfig",
                    ],
                ),
                _ => {}
            }
        }
    }
    found
}

//! A DeviceConfig that has been read and found valid as a whole.

use super::operands::device_plugin;
use crate::api::amd::{DeviceConfigSpec, Driver, DriverType};
use crate::api::common::StringMap;
use crate::fleet::{Gap, Kind};
use crate::stack::{Problem, Stack};

pub const GPU_LABEL: &str = "feature.node.kubernetes.io/amd-gpu";

pub struct Config {
    pub spec: DeviceConfigSpec,
    pub openshift: bool,
}

impl Config {
    pub fn read(stack: &Stack, openshift: bool) -> Result<Self, Problem> {
        // One that can run nothing must not take nodes from the others.
        if let Some(Gap::Denied(cause)) = stack.fleet.gap(Kind::DaemonSet, stack.namespace) {
            return Err(Problem::new("MissingRights", cause));
        }
        let spec = stack.spec()?;
        validate(&spec)?;
        Ok(Self { spec, openshift })
    }

    /// The `driver` section, if it asks us to install one.
    pub fn managed_driver(&self) -> Option<&Driver> {
        self.spec.driver.as_ref().filter(|driver| driver.enable != Some(false))
    }

    /// With none given, a driver must still not go to nodes that have no GPU.
    pub fn selector(&self) -> StringMap {
        let gpu_nodes = || self.managed_driver().map(|_| [(GPU_LABEL.into(), "true".into())].into());
        self.spec.selector.clone().filter(|given| !given.is_empty()).or_else(gpu_nodes).unwrap_or_default()
    }

    pub fn driver_type(&self) -> DriverType {
        self.spec.driver.as_ref().and_then(|driver| driver.driver_type).unwrap_or_default()
    }
}

fn validate(spec: &DeviceConfigSpec) -> Result<(), Problem> {
    let Some(plugin) =
        spec.device_plugin.as_ref().filter(|plugin| plugin.enable_device_plugin != Some(false))
    else {
        return Ok(());
    };
    if spec.dra_driver.as_ref().is_some_and(|dra| dra.operand.enable == Some(true)) {
        return Err(Problem::invalid(
            "draDriver.enable",
            "the DRA driver and the device plugin would hand out the same GPUs; \
             set devicePlugin.enableDevicePlugin to false",
        ));
    }
    device_plugin::check_arguments(&plugin.device_plugin_arguments)
}

//! Everything that a DeviceConfig runs besides the driver. Each operand has one file.

pub mod component;
pub mod config_manager;
pub mod device_plugin;
pub mod dra_driver;
pub mod metrics_exporter;
mod node_labeller;
pub mod rbac_proxy;
pub mod service_monitor;
pub mod test_runner;

use component::Component;

pub const COMPONENTS: &[Component] = &[
    device_plugin::COMPONENT,
    node_labeller::COMPONENT,
    dra_driver::COMPONENT,
    metrics_exporter::COMPONENT,
    test_runner::COMPONENT,
    config_manager::COMPONENT,
];

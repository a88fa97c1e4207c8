//! DeviceConfig and the settings that span its components.

use kube::CustomResource;

use super::{
    ConfigManager, DeviceConfigStatus, DevicePlugin, DraDriver, Driver, IMAGE, MetricsExporter,
    PULL_POLICIES, TestRunner,
};
use crate::api::common::{NameRef, StringMap};
use crate::api::repair::RemediationWorkflow;
use crate::api::schema::{reference, sections};

sections! {
    /// The AMD software to run, and the nodes that get it. A section that is left out is off.
    #[derive(CustomResource)]
    #[kube(group = "amd.com", version = "v1alpha1", kind = "DeviceConfig", namespaced, shortname = "gpue")]
    #[kube(status = "DeviceConfigStatus", derive = "Default", derive = "PartialEq")]
    #[kube(doc = "Runs AMD's driver, device plugin and monitoring on the nodes that it selects. Where two select the same node, the older keeps it.")]
    pub struct DeviceConfigSpec {
        /// Labels that a node needs to be served, such as feature.node.kubernetes.io/amd-gpu: "true". Unset: that label if the driver is on, and otherwise every node.
        pub selector: Option<StringMap>,
        /// The kernel driver. Unset: the nodes bring their own. An empty section turns it on.
        pub driver: Option<Driver>,
        /// The device plugin, which offers amd.com/gpu to the scheduler, and the node labeller. Unset: neither runs. An empty section turns both on.
        pub device_plugin: Option<DevicePlugin>,
        /// The driver for Dynamic Resource Allocation, which cannot run beside the device plugin. Unset: off.
        pub dra_driver: Option<DraDriver>,
        /// The exporter of GPU metrics and health. Unset: off.
        pub metrics_exporter: Option<MetricsExporter>,
        /// The component that tests GPUs found unhealthy. It needs the metrics exporter. Unset: off.
        pub test_runner: Option<TestRunner>,
        /// The component that partitions GPUs according to the node label dcm.amd.com/gpu-config-profile. Unset: off.
        pub config_manager: Option<ConfigManager>,
        /// Settings for all components. Unset: the defaults of its fields.
        pub common_config: Option<CommonConfig>,
        /// Automatic repair of nodes that report a GPU fault. Unset: off.
        pub remediation_workflow: Option<RemediationWorkflow>,
    }

    pub struct CommonConfig {
        /// Image of the init containers that wait for the driver. Unset: busybox:1.36.
        pub init_container_image: Option<String>,
        /// Secrets that give every component access to its registry. Unset: none.
        #[schemars(transform = reference)]
        pub image_registry_secrets: Vec<NameRef>,
        /// Has no effect: the operator's own image does the work on a node, such as a reboot.
        pub utils_container: Option<UtilsContainer>,
    }

    pub struct UtilsContainer {
        /// Full image reference. Unset: the built-in one.
        #[schemars(pattern(IMAGE))]
        pub image: Option<String>,
        /// When to pull the image. Unset: as Kubernetes decides from the tag.
        #[schemars(extend("enum" = PULL_POLICIES))]
        pub image_pull_policy: Option<String>,
        /// Secret that gives access to the registry. Unset: none.
        #[schemars(transform = reference)]
        pub image_registry_secret: Option<NameRef>,
    }
}

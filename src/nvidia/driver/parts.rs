//! What the pods of all drivers have in common.

use super::{COMPONENT, Role, Target};
use crate::nvidia::container::{Steps, privileged};
use crate::nvidia::context::with_common;
use crate::nvidia::host::{self, Host};
use crate::nvidia::image::{self, Reference};
use crate::nvidia::platform::CONTAINERD;
use crate::stack::Problem;
use crate::stack::pod::{Container, Pods, Volume, alone_on_node};

/// Always off: a drain by the driver manager would be outside the upgrade budget.
pub const AUTO_DRAIN: &str = "ENABLE_AUTO_DRAIN";
/// The manager and the driver leave loaded modules alone while this stays the same.
pub const DIGEST: &str = "DRIVER_CONFIG_DIGEST";

impl Target<'_> {
    pub fn host(&self) -> Host<'_> {
        Host::new(&self.settings.cluster.host_paths, &CONTAINERD)
    }

    /// The `app` label is the DaemonSet's name, but a ClusterPolicy has one for all kernels.
    pub fn pods(&self, account: &str) -> Pods {
        let app = if self.settings.nvidia_driver.is_some() || self.pool.kernel.is_none() {
            self.family
        } else {
            self.settings.role.daemon_set()
        };
        Pods::new(self.family, &[("app", app)], account)
    }

    pub fn manager_image(&self) -> Result<Reference, Problem> {
        image::DRIVER_MANAGER.with(&self.settings.options.manager.image, self.settings.manager_section)
    }

    /// NVIDIA's driver manager, which clears a node of its previous driver. `defaults` adds what
    /// one kind of driver needs, before the user's variables.
    pub fn manager(&self, defaults: impl FnOnce(Container) -> Container) -> Result<Container, Problem> {
        let manager = privileged("k8s-driver-manager", &self.manager_image()?)
            .command(["driver-manager"])
            .args(["uninstall_driver"])
            .node_name()
            .namespace_in("OPERATOR_NAMESPACE")
            .without_gpus()
            .env("ENABLE_GPU_POD_EVICTION", "false")
            .mount(host::run_nvidia().bidirectional())
            .mount(self.host().root_to_read())
            .mount(host::sys())
            .resources(&self.settings.operand.resources);
        Ok(defaults(manager).user_env(&self.settings.options.manager.env).env(AUTO_DRAIN, "false"))
    }

    /// The container that builds and loads the modules, of the GPU driver or of the vGPU host driver.
    pub fn installer(&self, name: &str) -> Container {
        firmware(privileged(name, self.image))
            .sharing_files()
            .command(["nvidia-driver"])
            .args(["init"])
            .user_args(&self.settings.args())
            .without_gpus()
            .resources(&self.settings.operand.resources)
            .mount(host::run_nvidia().bidirectional())
            .mount(var_log())
            .mount(dev_log())
    }

    pub fn finish(&self, pods: Pods) -> Pods {
        let settings = self.settings;
        let mut pods = pods.on_nodes(settings.role.gate(), "true");
        pods.labels.insert(COMPONENT.0.into(), settings.role.component().into());
        let main = pods.spec.containers[0].name.clone();
        pods.annotations.insert("kubectl.kubernetes.io/default-container".into(), main);
        let pods = with_common(pods, &settings.common, settings.operand)
            .pull_secrets(&settings.options.manager.image.image_pull_secrets);
        self.host().announce_root(alone_on_node(pods, COMPONENT.0, &Role::ALL.map(Role::component)))
    }
}

/// Lets a container point the kernel at the GPU firmware that it installs.
pub fn firmware(container: Container) -> Container {
    container.mount(Volume::host("firmware-search-path", "/sys/module/firmware_class/parameters/path")).mount(
        Volume::created_directory("nv-firmware", "/run/nvidia/driver/lib/firmware").at("/lib/firmware"),
    )
}

pub fn os_release() -> Volume {
    Volume::host("host-os-release", "/etc/os-release").at("/host-etc/os-release")
}

pub fn var_log() -> Volume {
    Volume::host("var-log", "/var/log")
}

pub fn dev_log() -> Volume {
    Volume::host("dev-log", "/dev/log")
}

pub fn mellanox_drivers() -> Volume {
    Volume::created_directory("run-mellanox-drivers", "/run/mellanox/drivers").host_to_container()
}

pub fn mellanox_sources(from_host: bool) -> Volume {
    let at = "/run/mellanox/drivers/usr/src";
    Volume::created_directory("mlnx-ofed-usr-src", if from_host { "/usr/src" } else { at })
        .at(at)
        .host_to_container()
}

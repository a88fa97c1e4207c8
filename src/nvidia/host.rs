//! The places on a node that several operands mount.

use super::platform::{CONTAINERD, Platform};
use crate::api::common::non_empty;
use crate::api::nvidia::HostPaths;
use crate::stack::pod::{Pods, Volume};

const ROOT_VOLUME: &str = "host-root";

/// The paths that a policy can move.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    pub root_fs: &'a str,
    pub driver_dir: &'a str,
}

impl<'a> Host<'a> {
    pub fn new(given: &'a HostPaths, platform: &Platform) -> Self {
        Self {
            root_fs: non_empty(&given.root_fs).unwrap_or("/"),
            driver_dir: moved(&given.driver_install_dir, CONTAINERD.driver_dir)
                .unwrap_or(platform.driver_dir),
        }
    }

    pub fn root(&self) -> Volume {
        Volume::host(ROOT_VOLUME, self.root_fs).at("/host")
    }

    pub fn root_to_read(&self) -> Volume {
        self.root().read_only().host_to_container()
    }

    pub fn dev_char(&self) -> Volume {
        Volume::host("host-dev-char", &join(self.root_fs, "dev/char")).at("/host-dev-char")
    }

    pub fn driver(&self) -> Volume {
        Volume::created_directory("driver-install-dir", self.driver_dir).host_to_container()
    }

    /// Tells a pod that mounts a moved root where on the node that is.
    pub fn announce_root(&self, mut pods: Pods) -> Pods {
        if self.root_fs != "/" && pods.spec.volumes.iter().flatten().any(|volume| volume.name == ROOT_VOLUME)
        {
            for container in &mut pods.spec.containers {
                super::container::set_default_env(container, "HOST_ROOT", self.root_fs);
            }
        }
        pods
    }
}

/// A path that the user chose. Charts and the API server fill in the usual one, which says nothing.
pub fn moved<'a>(given: &'a Option<String>, usual: &str) -> Option<&'a str> {
    non_empty(given).filter(|path| *path != usual)
}

pub fn run_nvidia() -> Volume {
    Volume::created_directory("run-nvidia", "/run/nvidia")
}

/// Where the operands tell each other how far the node has come.
pub fn validations() -> Volume {
    Volume::created_directory("run-nvidia-validations", "/run/nvidia/validations")
}

pub fn cdi() -> Volume {
    Volume::created_directory("cdi-root", "/var/run/cdi")
}

pub fn sys() -> Volume {
    Volume::directory("host-sys", "/sys")
}

/// The kubelet serves this one here wherever its own directory is.
pub fn device_plugins() -> Volume {
    Volume::host("device-plugin", "/var/lib/kubelet/device-plugins")
}

pub fn join(directory: &str, below: &str) -> String {
    format!("{}/{below}", directory.trim_end_matches('/'))
}

//! One node's fake hardware, and its start. The scripts in `node/` do the rest.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Host, SOURCES, registry, write};
use crate::control_plane::ControlPlane;
use crate::credentials::{self, SYSTEM};
use crate::scope::Process;

const OS_RELEASE: &str = "PRETTY_NAME=\"Ubuntu 24.04.2 LTS\"\nID=ubuntu\nVERSION_ID=\"24.04\"\n";

/// Class, vendor and device.
type Function = [u32; 3];

const HOST_BRIDGE: Function = [0x060000, 0x8086, 0x09a2];
const H100: Function = [0x030200, 0x10de, 0x2330];
const NVSWITCH: Function = [0x068000, 0x10de, 0x22a3];
const MI300X: Function = [0x120000, 0x1002, 0x74a1];

pub struct Machine {
    pub name: &'static str,
    pci: &'static [Function],
    /// The directories under `/sys` that the node's own drivers make.
    drivers: &'static [&'static str],
}

impl Machine {
    /// Two GPUs and no driver.
    pub const NVIDIA: Self = Self { name: "nvidia", pci: &[HOST_BRIDGE, H100, H100, NVSWITCH], drivers: &[] };
    /// Two GPUs, with the driver in the node's image.
    pub const AMD: Self = Self {
        name: "amd",
        pci: &[HOST_BRIDGE, MI300X, MI300X],
        drivers: &["class/kfd", "module/amdgpu/drivers"],
    };

    pub(super) fn boot(&self, plane: &ControlPlane, host: &Host, number: u8) -> Result<Process> {
        let scope = &plane.scope;
        let root = scope.dir().join(self.name);
        self.write_sys(&root.join("fake-sys"))?;
        write_etc(plane, &root.join("etc"))?;

        let scripts = Path::new(SOURCES).join("node");
        let cgroups = scripts.join("cgroups.sh");
        let cgroup = format!("{}-{number}", scope.dir().file_name().context("no directory")?.display());
        scope.at_end(&["bash".as_ref(), cgroups.as_ref(), "remove".as_ref(), cgroup.as_ref()])?;

        let mut command = scope.command("bash");
        command.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
        command.arg(&cgroups).args(["enter", &cgroup]);
        command.args(["unshare", "--cgroup", "--ipc", "--mount", "--net", "--uts", "--pid", "--kill-child"]);
        command.arg("bash").arg(scripts.join("boot.sh")).args([self.name, &number.to_string()]);
        scope.spawn(self.name, command.args([&root, &host.packages, &host.kubelet]))
    }

    fn write_sys(&self, sys: &Path) -> Result<()> {
        for (bus, [class, vendor, device]) in self.pci.iter().enumerate() {
            let function = sys.join(format!("bus/pci/devices/0000:{bus:02x}:00.0"));
            write(&function.join("class"), format!("{class:#08x}\n"))?;
            write(&function.join("vendor"), format!("{vendor:#06x}\n"))?;
            write(&function.join("device"), format!("{device:#06x}\n"))?;
        }
        write(&sys.join("module/firmware_class/parameters/path"), "\n")?;
        for directory in ["class/net"].iter().chain(self.drivers) {
            fs::create_dir_all(sys.join(directory))?;
        }
        Ok(())
    }
}

fn write_etc(plane: &ControlPlane, etc: &Path) -> Result<()> {
    write(&etc.join("os-release"), OS_RELEASE)?;
    write(&etc.join("kubernetes/ca.crt"), fs::read(plane.scope.dir().join("tls.crt"))?)?;
    let token = plane.credentials.token(SYSTEM);
    let kubeconfig = credentials::kubeconfig(&plane.url(), Path::new("ca.crt"), json!({"token": token}));
    write(&etc.join("kubernetes/kubeconfig"), kubeconfig)?;
    for name in registry::STANDS_IN_FOR {
        write(&etc.join(format!("containerd/certs.d/{name}/hosts.toml")), registry::hosts_toml())?;
    }
    Ok(())
}

//! AMD's PCI devices, and their move to and from vfio-pci.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::host::Host;
use super::kmod::Kmod;
use super::module::AMDGPU;
use super::options::DriverType;
use crate::agent::amd_ids::{VIRTUAL_FUNCTIONS, WHOLE_GPUS};

pub const DRIVER: &str = "vfio-pci";
const DEVICES: &str = "sys/bus/pci/devices";

/// The IDs of the devices to pass through.
pub fn device_ids(driver_type: DriverType, given: &[String]) -> Result<Vec<u16>> {
    let parse = |text: &String| {
        parse_id(text)
            .with_context(|| format!("vfioConfig.deviceIDs: {text:?} is no PCI device ID, such as 74a1"))
    };
    match driver_type {
        DriverType::Container => Ok(Vec::new()),
        _ if !given.is_empty() => given.iter().map(parse).collect(),
        DriverType::VfPassthrough => Ok(VIRTUAL_FUNCTIONS.into()),
        DriverType::PfPassthrough => Ok(WHOLE_GPUS.into()),
    }
}

fn parse_id(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("0x").unwrap_or(text), 16).ok()
}

pub fn load_modules(host: Host, kmod: &Kmod) -> Result<()> {
    kmod.load_from_host("vfio_iommu_type1", "allow_unsafe_interrupts=1")?;
    kmod.load_from_host("vfio_pci", "disable_idle_d3=1")?;
    // A module that is built in or was resident has not taken the parameter.
    host.set("sys/module/vfio_iommu_type1/parameters/allow_unsafe_interrupts", "1")
}

pub struct Device {
    /// With its PCI domain, as in `0002:c1:00.0`.
    pub address: String,
    pub id: u16,
    pub is_virtual: bool,
    driver: Option<String>,
    group: Option<String>,
}

impl Device {
    pub fn all(host: Host) -> Vec<Self> {
        let read = |address: String| {
            let file = |name| format!("{DEVICES}/{address}/{name}");
            host.read(&file("vendor")).filter(|vendor| vendor == "0x1002")?;
            Some(Self {
                id: parse_id(&host.read(&file("device"))?)?,
                is_virtual: host.link(&file("physfn")).is_some(),
                driver: host.link(&file("driver")),
                group: host.link(&file("iommu_group")),
                address,
            })
        };
        host.list(DEVICES).into_iter().filter_map(read).collect()
    }

    pub fn is_bound_to(&self, driver: &str) -> bool {
        self.driver.as_deref() == Some(driver)
    }

    pub fn group(&self) -> Result<&str> {
        let cause =
            || format!("{} is in no IOMMU group; turn on the IOMMU in firmware and kernel", self.address);
        self.group.as_deref().with_context(cause)
    }

    /// The file that a virtual machine opens.
    pub fn group_file(&self) -> Result<String> {
        Ok(format!("dev/vfio/{}", self.group()?))
    }

    /// Gives it to vfio-pci, or else back to whichever driver takes it.
    pub fn bind(&self, host: Host) -> Result<()> {
        eprintln!("binding {} to {DRIVER}", self.address);
        host.set(&self.file("driver_override"), DRIVER)?;
        let bind = || {
            self.driver.as_ref().map_or(Ok(()), |driver| self.unbind(host, driver))?;
            host.tell(&format!("sys/bus/pci/drivers/{DRIVER}/bind"), &self.address)
        };
        bind().or_else(|error| self.reprobe(host).and(Err(error)))
    }

    /// Takes it from vfio-pci, and offers it to the other drivers.
    pub fn release(&self, host: Host) -> Result<()> {
        eprintln!("releasing {} from {DRIVER}", self.address);
        if self.is_bound_to(DRIVER) {
            self.unbind(host, DRIVER)?;
        }
        self.reprobe(host)
    }

    fn unbind(&self, host: Host, driver: &str) -> Result<()> {
        host.tell(&format!("sys/bus/pci/drivers/{driver}/unbind"), &self.address)
    }

    fn reprobe(&self, host: Host) -> Result<()> {
        host.set(&self.file("driver_override"), "\n")?;
        host.tell("sys/bus/pci/drivers_probe", &self.address)
    }

    fn file(&self, name: &str) -> String {
        format!("{DEVICES}/{}/{name}", self.address)
    }

    /// The files through which a process uses it.
    fn device_files(&self, host: Host) -> Vec<String> {
        let mut files = Vec::new();
        files.extend(self.group_file().ok());
        files.extend(host.list(&self.file("vfio-dev")).iter().map(|name| format!("dev/vfio/devices/{name}")));
        files.extend(host.list(&self.file("drm")).iter().map(|name| format!("dev/dri/{name}")));
        files.extend(self.is_bound_to(AMDGPU).then(|| "dev/kfd".into()));
        files
    }
}

/// Describes a process that has one of the devices open. Unbinding does not refuse a device in use:
/// it pulls it out from under its user.
pub fn user(host: Host, devices: &[&Device]) -> Result<Option<String>> {
    if devices.is_empty() {
        return Ok(None);
    }
    let files: Vec<_> = (devices.iter())
        .flat_map(|device| device.device_files(host).into_iter().map(|file| (file, &device.address)))
        .collect();
    let mut processes = host.list("proc");
    processes.retain(|name| name.parse::<u32>().is_ok());
    ensure!(!processes.is_empty(), "cannot tell who uses the GPUs: the host's /proc shows no process");
    Ok(processes.iter().find_map(|process| {
        let descriptors = fs::read_dir(host.path(&format!("proc/{process}/fd"))).ok()?.flatten();
        let mut open = descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok());
        let (file, address) = open.find_map(|open| files.iter().find(|(file, _)| open.ends_with(file)))?;
        let name = host.read(&format!("proc/{process}/comm")).unwrap_or_default();
        Some(format!("{address} is in use: process {process} ({name}) has /{file} open"))
    }))
}

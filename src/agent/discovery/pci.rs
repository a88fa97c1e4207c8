//! The labels that a PCI function earns. The chart's `files/amd-gpu-rule.yaml` tells Node Feature Discovery
//! the same of AMD's.

use crate::agent::amd_ids::VIRTUAL_FUNCTIONS;

const NVIDIA: u16 = 0x10de;
const AMD: u16 = 0x1002;
const MELLANOX: u16 = 0x15b3;

const NETWORK: u8 = 0x02;
const DISPLAY: u8 = 0x03;
const ACCELERATOR: u8 = 0x12;

#[derive(Clone, Copy, Debug)]
pub struct Device {
    /// The base class and the subclass.
    pub class: u16,
    pub vendor: u16,
    pub id: u16,
}

impl Device {
    /// Each stands for a label that is `true`.
    pub fn names(&self) -> Vec<String> {
        let Self { class, vendor, .. } = self;
        let selectors = match (*vendor, self.base_class()) {
            (NVIDIA, DISPLAY) | (MELLANOX, NETWORK) => &[],
            (AMD, DISPLAY | ACCELERATOR) => self.amd_selectors(),
            _ => return Vec::new(),
        };
        // NVIDIA's chart has Node Feature Discovery write the first shape. The second is its default.
        let shapes = [format!("pci-{vendor:04x}.present"), format!("pci-{class:04x}_{vendor:04x}.present")];
        shapes.into_iter().chain(selectors.iter().map(|name| (*name).to_owned())).collect()
    }

    fn base_class(&self) -> u8 {
        self.class.to_be_bytes()[0]
    }

    fn amd_selectors(&self) -> &'static [&'static str] {
        match self.id {
            id if VIRTUAL_FUNCTIONS.contains(&id) => &["amd-vgpu"],
            0x740f => &["amd-gpu", "amd-gpu-mi210"],
            0x74a1 => &["amd-gpu", "amd-gpu-mi300x"],
            // Processors' graphics, servers' console chips, and cards from before the amdgpu driver.
            ..0x6000 | 0x9000..0xa000 if self.base_class() == DISPLAY => &[],
            _ => &["amd-gpu"],
        }
    }
}

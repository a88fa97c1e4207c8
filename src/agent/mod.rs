//! What runs on a node. Every path of the host is taken from a root that the caller names.

mod amd_ids;
pub mod discovery;
pub mod loader;
mod program;
pub mod reboot;

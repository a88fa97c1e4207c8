//! What DeviceConfigs turn into, and on which nodes.

mod api_server;
mod build;
mod build_pod;
mod exporter;
#[path = "../field_table/mod.rs"]
mod field_table;
mod fields;
mod gate;
mod operands;
mod placement;
mod real_build;
mod repair;
mod samples;
mod status;
mod version_label;
mod world;

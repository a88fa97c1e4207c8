//! What NVIDIA's resources are turned into.

mod api_server;
mod cluster;
mod driver;
#[path = "../field_table/mod.rs"]
mod field_table;
mod fields;
mod labels;
mod nvidia_driver;
mod openshift;
mod operands;
mod pauses;
mod platforms;
mod releases;
mod repair;
mod rights;
mod rollout;
mod samples;
mod sandbox;
mod scripts;
mod startup;
mod world;

//! Behaviour as a user sees it: the real binary, under the chart's own rights, against a real
//! control plane with simulated kubelets.

mod amd_driver;
mod amd_world;
mod bad_drivers;
mod cleanup;
mod cli;
mod controller;
mod discovery;
mod edits;
mod faults;
mod install;
mod repair;
mod steering;
mod takeover;
mod upgrades;
mod workloads;
mod world;

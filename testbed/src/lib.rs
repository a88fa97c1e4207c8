//! A real Kubernetes control plane on loopback, with simulated GPU nodes.
//!
//! [`Cluster`] starts etcd, the API server, the controller manager and the scheduler, and plays the kubelet
//! of every [`Node`] added to it. No container runs: a pod's status is made up from its spec and the
//! [`Rule`]s in force. [`Operator`] runs the real binary against it, and the [`Journal`] tells what
//! happened. Everything is gone when these values are dropped, or when the process dies.
//!
//! [`real_nodes`] gives the same control plane nodes that do run containers.

mod agent;
mod audit;
mod cluster;
mod commands;
mod control_plane;
mod credentials;
mod journal;
mod kubelet;
mod machine;
mod node;
mod objects;
mod operator;
pub mod policy;
mod port;
mod proxy;
pub mod real_nodes;
mod records;
mod scope;
mod tools;
mod wait;
pub mod workload;

pub use agent::Agent;
pub use audit::Request;
pub use cluster::{Cluster, Options};
pub use journal::{DriverStart, Journal, RemovedPod, Violation};
pub use kubelet::{Behavior, Fault, Rule, RuleId};
pub use machine::Machine;
pub use node::{Node, Vendor};
pub use operator::Operator;
pub use proxy::{Call, Mishap, Proxy};
pub use records::Pod;
pub use tools::Tools;
pub use wait::{wait_for, wait_up_to};

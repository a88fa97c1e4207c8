//! How a node is emptied, for an upgrade or a repair.

use jiff::SignedDuration;
use kube::core::Selector;

use crate::api::amd::PodDeletionPolicy;

/// Pods to wait for, whether or not they use a GPU.
#[derive(Clone, Debug)]
pub struct PodWait {
    pub selector: Selector,
    pub timeout: Option<SignedDuration>,
}

/// Which pods may be evicted, and for how long to try.
#[derive(Clone, Debug)]
pub struct Removal {
    /// Also pods that no controller would replace.
    pub force: bool,
    pub delete_empty_dir: bool,
    /// The setting that allows that.
    pub empty_dir_setting: &'static str,
    /// Namespaces whose pods are never evicted.
    pub spared_namespaces: Vec<String>,
    /// In place of each pod's own grace period.
    pub grace_seconds: Option<u64>,
    pub timeout: Option<SignedDuration>,
}

/// The fallback when evicting GPU users alone does not do.
#[derive(Clone, Debug)]
pub struct Drain {
    pub removal: Removal,
    pub selector: Selector,
    /// Also the pods of other people's DaemonSets, where a taint can keep them away.
    pub daemon_sets: bool,
}

impl Default for Removal {
    fn default() -> Self {
        Self {
            force: false,
            delete_empty_dir: false,
            empty_dir_setting: "deleteEmptyDir",
            spared_namespaces: Vec::new(),
            grace_seconds: None,
            timeout: time_limit(300),
        }
    }
}

impl Removal {
    /// From settings in AMD's form, which repairs have under both vendors.
    pub fn of_amd(given: &PodDeletionPolicy, spared_namespaces: &[String]) -> Self {
        let force = given.force == Some(true);
        let grace = given.grace_period_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        Self {
            force,
            delete_empty_dir: force,
            empty_dir_setting: "force",
            spared_namespaces: spared_namespaces.to_vec(),
            // With no grace at all, a pod is gone from the API server while its processes still run.
            grace_seconds: grace.map(|seconds| seconds.max(1)),
            timeout: given.timeout_seconds.map_or(Self::default().timeout, time_limit),
        }
    }
}

/// A timeout as both vendors write it: 0 is none.
pub fn time_limit(seconds: u32) -> Option<SignedDuration> {
    (seconds > 0).then(|| SignedDuration::from_secs(seconds.into()))
}

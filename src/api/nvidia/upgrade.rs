//! NVIDIA's driver upgrade policy.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::api::schema::{count_or_percentage, sections};
use crate::api::upgrade::Safeguards;

sections! {
    pub struct UpgradePolicy {
        /// Move nodes to a changed driver without being asked. When false, each node waits until you delete its driver pod. Unset: false in a ClusterPolicy, true in an NVIDIADriver.
        #[schemars(extend("default" = false))]
        pub auto_upgrade: Option<bool>,
        /// How many nodes may upgrade at once; 0 leaves maxUnavailable as the only limit. Unset: 1.
        #[schemars(extend("default" = 1))]
        pub max_parallel_upgrades: Option<u32>,
        /// How many nodes may be out of service for any reason before no further one starts: a number, or a percentage that is rounded up. Unset: 25%.
        #[schemars(extend("default" = "25%"), transform = count_or_percentage)]
        pub max_unavailable: Option<IntOrString>,
        /// Further pods to wait for before a node's GPU pods are evicted. Unset: only GPU jobs are waited for.
        pub wait_for_completion: WaitForCompletion,
        /// How GPU pods are evicted. Unset: the defaults of its fields.
        pub pod_deletion: PodDeletion,
        /// Eviction of pods that use no GPU. Unset: they stay.
        pub drain: Drain,
        #[serde(flatten)]
        pub safeguards: Safeguards,
    }

    pub struct WaitForCompletion {
        /// Label selector of the pods to wait for, such as app=training. Unset: none.
        pub pod_selector: Option<String>,
        /// Seconds to wait before going on regardless; 0 waits for ever. Unset: 0.
        #[schemars(extend("default" = 0))]
        pub timeout_seconds: Option<u32>,
    }

    pub struct PodDeletion {
        /// Also evict pods that no controller would recreate. Unset: false.
        #[schemars(extend("default" = false))]
        pub force: Option<bool>,
        /// Also evict pods with emptyDir volumes, whose data is then lost. Unset: false.
        #[schemars(extend("default" = false))]
        pub delete_empty_dir: Option<bool>,
        /// Seconds that the pods have to leave; 0 is no limit. Unset: 300.
        #[schemars(extend("default" = 300))]
        pub timeout_seconds: Option<u32>,
    }

    pub struct Drain {
        /// Drain a node that `podDeletion` cannot empty. Unset: false.
        #[schemars(extend("default" = false))]
        pub enable: Option<bool>,
        /// Label selector of the pods to drain. Unset: all but those of DaemonSets.
        pub pod_selector: Option<String>,
        #[serde(flatten)]
        pub deletion: PodDeletion,
    }
}

//! NVIDIA's upgrade policy, in the rollout engine's terms.

use crate::api::common::non_empty;
use crate::api::nvidia::{PodDeletion, UpgradePolicy};
use crate::fleet::Policy;
use crate::stack::{Drain, PodWait, Problem, Removal, Upgrade, VendorUpgrade, parse_selector, time_limit};

/// `automatic` is what an unset `autoUpgrade` means for this kind of policy.
pub fn rules(
    field: &str,
    given: Option<&UpgradePolicy>,
    automatic: bool,
    policy: &Policy,
) -> Result<Upgrade, Problem> {
    let unset = UpgradePolicy::default();
    let given = given.unwrap_or(&unset);
    let UpgradePolicy { wait_for_completion: wait, pod_deletion: deletion, drain, .. } = given;
    let selector = |section: &str, text: &Option<String>| {
        let invalid = |cause| Problem::invalid(&format!("{field}.{section}.podSelector"), cause);
        non_empty(text).map(parse_selector).transpose().map_err(invalid)
    };
    let drain = match drain.enable {
        Some(true) => Some(Drain {
            removal: removal(&drain.deletion),
            selector: selector("drain", &drain.pod_selector)?.unwrap_or_default(),
            daemon_sets: false,
        }),
        _ => None,
    };
    let vendor = VendorUpgrade {
        automatic: given.auto_upgrade.unwrap_or(automatic),
        max_parallel: given.max_parallel_upgrades.map(|count| count as usize),
        max_unavailable: given.max_unavailable.clone(),
        wait_for: selector("waitForCompletion", &wait.pod_selector)?
            .map(|selector| PodWait { selector, timeout: wait.timeout_seconds.and_then(time_limit) }),
        removal: removal(deletion),
        drain,
        ..VendorUpgrade::default()
    };
    Upgrade::new(field, vendor, &given.safeguards, policy)
}

fn removal(given: &PodDeletion) -> Removal {
    Removal {
        force: given.force == Some(true),
        delete_empty_dir: given.delete_empty_dir == Some(true),
        timeout: given.timeout_seconds.map_or(Removal::default().timeout, time_limit),
        ..Removal::default()
    }
}

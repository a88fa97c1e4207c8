//! A policy's rules for driver upgrades, checked and with every default filled in.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::Selector;

use super::window::Window;
use super::{Drain, PodWait, Problem, Removal};
use crate::api::upgrade::{OnFailure, Safeguards, ValidationJob};
use crate::fleet::Policy;

/// Annotations on a policy that steer its rollout without touching the spec.
pub mod annotation {
    /// `true` to start no further node.
    pub const PAUSED: &str = "gpu-operator.dev/paused";
    /// Any new value forgets the failures so far.
    pub const RETRY: &str = "gpu-operator.dev/retry";
}

#[derive(Clone, Debug)]
pub struct Upgrade {
    /// False for the defaults that stand in when a policy is missing or invalid.
    pub is_given: bool,
    pub automatic: bool,
    pub paused: bool,
    pub retry: String,
    pub max_parallel: usize,
    max_unavailable: Amount,
    pub canary_nodes: usize,
    pub canary_selector: BTreeMap<String, String>,
    pub soak: SignedDuration,
    pub on_failure: OnFailure,
    pub timeout: SignedDuration,
    pub validation_job: Option<ValidationJob>,
    pub max_job_wait: Option<SignedDuration>,
    windows: Vec<Window>,
    pub group_by: Option<String>,
    pub gpu_consumers: Vec<Selector>,
    pub wait_for: Option<PodWait>,
    pub removal: Removal,
    pub drain: Option<Drain>,
    pub reboot: bool,
    /// A DaemonSet's or static pod that only mounts a GPU's device does not count as its user. It may
    /// be what reports a fault, and the driver stays under it.
    pub spares_monitors: bool,
}

/// The vendor's own settings, in common terms.
#[derive(Clone, Debug, Default)]
pub struct VendorUpgrade {
    pub automatic: bool,
    /// 0 is no limit. Unset: 1.
    pub max_parallel: Option<usize>,
    /// Unset: 25%.
    pub max_unavailable: Option<IntOrString>,
    /// What that field is called, if not `maxUnavailable`.
    pub max_unavailable_name: Option<&'static str>,
    pub wait_for: Option<PodWait>,
    pub removal: Removal,
    pub drain: Option<Drain>,
    pub reboot: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Amount {
    Nodes(usize),
    Percent(usize),
}

impl Default for Upgrade {
    fn default() -> Self {
        let defaults = Self::new("", VendorUpgrade::default(), &Safeguards::default(), &Policy::default());
        Self { is_given: false, ..defaults.expect("the defaults are valid") }
    }
}

impl Upgrade {
    /// `field` is the path of the upgrade policy in the spec, for messages.
    pub fn new(
        field: &str,
        vendor: VendorUpgrade,
        ours: &Safeguards,
        policy: &Policy,
    ) -> Result<Self, Problem> {
        let seconds = |seconds: u32| SignedDuration::from_secs(seconds.into());
        let canary = ours.canary.clone().unwrap_or_default();
        let windows = ours.windows.iter().enumerate().map(|(index, window)| {
            Window::new(window).map_err(|cause| Problem::invalid(&format!("{field}.windows[{index}]"), cause))
        });
        let gpu_consumers = ours.gpu_consumers.iter().enumerate().map(|(index, selector)| {
            let invalid = |cause: &str| Problem::invalid(&format!("{field}.gpuConsumers[{index}]"), cause);
            match Selector::try_from(selector.clone()) {
                Ok(selector) if selector.selects_all() => Err(invalid("is empty, and would match every pod")),
                parsed => parsed.map_err(|error| invalid(&error.0)),
            }
        });
        Ok(Self {
            is_given: true,
            automatic: vendor.automatic,
            paused: ours.paused == Some(true)
                || policy.annotations.get(annotation::PAUSED).is_some_and(|value| value == "true"),
            retry: policy.annotations.get(annotation::RETRY).cloned().unwrap_or_default(),
            max_parallel: match vendor.max_parallel {
                Some(0) => usize::MAX,
                limit => limit.unwrap_or(1),
            },
            max_unavailable: Amount::new(vendor.max_unavailable).ok_or_else(|| {
                let name = vendor.max_unavailable_name.unwrap_or("maxUnavailable");
                Problem::invalid(&format!("{field}.{name}"), "must be a count, or a percentage such as 25%")
            })?,
            canary_nodes: canary.nodes.unwrap_or(1) as usize,
            canary_selector: canary.node_selector,
            soak: seconds(canary.soak_seconds.unwrap_or(0)),
            on_failure: ours.on_failure.unwrap_or(OnFailure::Rollback),
            timeout: seconds(ours.timeout_seconds.unwrap_or(1800)),
            validation_job: ours.validation_job.clone(),
            max_job_wait: ours.max_job_wait_seconds.map(seconds),
            windows: windows.collect::<Result<_, _>>()?,
            group_by: ours.group_by.clone().filter(|key| !key.is_empty()),
            gpu_consumers: gpu_consumers.collect::<Result<_, _>>()?,
            wait_for: vendor.wait_for,
            removal: vendor.removal,
            drain: vendor.drain,
            reboot: vendor.reboot,
            spares_monitors: false,
        })
    }

    /// Rules that wait for no job, and empty a node of all that `drain` covers for a reboot.
    pub fn draining(removal: Removal, drain: Drain) -> Self {
        Self {
            is_given: true,
            max_job_wait: Some(SignedDuration::ZERO),
            removal,
            spares_monitors: true,
            drain: Some(drain),
            reboot: true,
            ..Self::default()
        }
    }

    /// How many of `total` nodes may be out of service. A percentage rounds up.
    pub fn max_unavailable(&self, total: usize) -> usize {
        match self.max_unavailable {
            Amount::Nodes(count) => count,
            Amount::Percent(percent) => (total * percent).div_ceil(100),
        }
    }

    /// When a node may next start, if not now.
    pub fn closed_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.windows.iter().map(|window| window.opening(now)).min().filter(|opens| *opens > now)
    }
}

impl Amount {
    pub(super) fn new(given: Option<IntOrString>) -> Option<Self> {
        Some(match given {
            None => Self::Percent(25),
            Some(IntOrString::Int(count)) => Self::Nodes(count.try_into().ok()?),
            Some(IntOrString::String(text)) => match text.strip_suffix('%') {
                Some(percent) => Self::Percent(percent.parse().ok().filter(|percent| *percent <= 100)?),
                None => Self::Nodes(text.parse().ok()?),
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn upgrade(safeguards: Value) -> Result<Upgrade, Problem> {
        let safeguards = serde_json::from_value(safeguards).unwrap();
        Upgrade::new("upgradePolicy", VendorUpgrade::default(), &safeguards, &Policy::default())
    }

    #[test]
    fn a_window_follows_its_time_zone_through_the_year() {
        let window = json!({"schedule": "0 2 * * 6", "durationMinutes": 120, "timeZone": "Europe/Paris"});
        let upgrade = upgrade(json!({"windows": [window]})).unwrap();
        let closed_until =
            |now: &str| upgrade.closed_until(now.parse().unwrap()).map(|time| time.to_string());
        assert_eq!(closed_until("2027-01-09T00:59:59Z").as_deref(), Some("2027-01-09T01:00:00Z"));
        assert_eq!(closed_until("2027-01-09T01:00:00Z"), None);
        assert_eq!(closed_until("2027-01-09T02:59:59.5Z"), None);
        assert_eq!(closed_until("2027-01-09T03:00:00Z").as_deref(), Some("2027-01-16T01:00:00Z"));
        assert_eq!(closed_until("2027-07-09T12:00:00Z").as_deref(), Some("2027-07-10T00:00:00Z"));
    }

    #[test]
    fn a_bad_setting_is_named() {
        let window = |schedule, zone| json!({"windows": [{"schedule": schedule, "durationMinutes": 1, "timeZone": zone}]});
        for (safeguards, expected) in [
            (window("nightly", "UTC"), "spec.upgradePolicy.windows[0]: schedule \"nightly\""),
            (window("0 0 2 * * 6", "UTC"), "more than five fields"),
            (window("0 0 30 2 *", "UTC"), "never comes"),
            (window("0 2 * * *", "Mars/Olympus"), "Mars/Olympus"),
            (json!({"gpuConsumers": [{}]}), "gpuConsumers[0]: is empty"),
        ] {
            let message = upgrade(safeguards).unwrap_err().message;
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn the_default_budget_is_a_quarter_rounded_up() {
        assert_eq!([1, 4, 6, 100].map(|total| Upgrade::default().max_unavailable(total)), [1, 1, 2, 25]);
    }
}

//! What is stored about an upgrade: its state on the Node, and failures on the DaemonSet.

use std::ops::Not;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::stack::Progress;

const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    /// Cordoned, until its jobs end and a place is free.
    Waiting,
    Evicting,
    /// Evicting other pods too, as evicting GPU users alone did not do.
    Draining,
    /// The pin has moved, and the node has yet to show a new boot ID.
    Rebooting,
    /// The pin has moved.
    Installing,
    Validating,
    /// A canary that is back in service, and watched.
    Soaking,
    /// Left cordoned for a person.
    Failed,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    #[serde(rename = "v")]
    pub format: u32,
    pub phase: Phase,
    /// When the phase began. Validating keeps the time at which the pin moved.
    pub since: Timestamp,
    /// When the node was cordoned. Waits for jobs count from here.
    pub started: Timestamp,
    /// The DaemonSet to go back to.
    #[serialize_always]
    pub from: Option<String>,
    /// The DaemonSet that the node is heading for, and the revision that it was started for.
    pub to: String,
    pub revision: String,
    /// See [`super::revisions::Goal::attempt`].
    pub attempt: String,
    /// Allocatable GPUs before the upgrade.
    pub gpus: u64,
    /// The kind of node that this one is a canary for.
    pub canary: Option<String>,
    /// A person started this node, so a pause or a stop does not apply.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub by_hand: bool,
    /// Started again from Failed, so it must not be handed back as it is.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub broken: bool,
    /// On its way back to a driver that worked.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub returning: bool,
    /// The cordon is ours to lift.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub cordon: bool,
    /// The autoscalers' annotations that are ours to remove.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<String>,
    /// UIDs of the driver and validator pods that ran when the pin moved, which prove nothing.
    pub old_driver: Option<String>,
    pub old_validator: Option<String>,
    /// The boot ID when the pin moved, if the upgrade includes a reboot.
    pub boot_id: Option<String>,
    pub failure: Option<Failure>,
}

impl State {
    pub fn new(now: Timestamp) -> Self {
        Self {
            format: FORMAT,
            phase: Phase::Waiting,
            since: now,
            started: now,
            from: None,
            to: String::new(),
            revision: String::new(),
            attempt: String::new(),
            gpus: 0,
            canary: None,
            by_hand: false,
            broken: false,
            returning: false,
            cordon: false,
            marks: Vec::new(),
            old_driver: None,
            old_validator: None,
            boot_id: None,
            failure: None,
        }
    }

    /// `None` for text that is garbled or from a newer release.
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok().filter(|state: &Self| state.format == FORMAT)
    }

    pub fn enter(&self, phase: Phase, now: Timestamp) -> Self {
        Self { phase, since: now, ..self.clone() }
    }

    /// The driver has not been touched, so the node can simply be handed back.
    pub fn is_untouched(&self) -> bool {
        !self.returning
            && self.boot_id.is_none()
            && matches!(self.phase, Phase::Waiting | Phase::Evicting | Phase::Draining)
    }

    /// Whether it counts against `maxParallelUpgrades`.
    pub fn holds_place(&self) -> bool {
        self.phase != Phase::Failed && (self.phase != Phase::Waiting || self.returning)
    }

    pub fn progress(&self) -> Progress {
        match self.phase {
            Phase::Waiting => Progress::WaitingForJobs,
            Phase::Evicting => Progress::Evicting,
            Phase::Draining => Progress::Draining,
            Phase::Rebooting => Progress::Rebooting,
            Phase::Installing => Progress::Installing,
            Phase::Validating | Phase::Soaking => Progress::Validating,
            Phase::Failed => Progress::Failed,
        }
    }
}

/// That a node was cordoned and could not be emptied. Its evictions may each pass a dry run and
/// still not all go through, so trying again unasked could evict the same work for ever.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub attempt: String,
    pub message: String,
    pub since: Timestamp,
}

/// One node on which a revision did not work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub node: String,
    pub revision: String,
    pub attempt: String,
    pub weight: Weight,
    pub message: String,
    pub since: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Weight {
    /// On a canary, or under `onFailure: Halt`.
    Fatal,
    /// After the canaries have passed.
    Later,
    /// The old module could not be unloaded, which says little about the new driver.
    InUse,
    InUseOnCanary,
}

impl Failure {
    /// On the revision's DaemonSet, as a JSON list.
    pub const ANNOTATION: &str = "gpu-operator.dev/failures";

    /// Whether these failures stop the rollout. Too many of the mildest sort do too, or a broken
    /// driver manager would empty every node in turn.
    pub fn stop(failures: &[Self]) -> bool {
        let count = |weight| failures.iter().filter(|failure| failure.weight == weight).count();
        count(Weight::Fatal) >= 1
            || count(Weight::Later) >= 2
            || count(Weight::InUseOnCanary) >= 3
            || failures.len() >= 20
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_of_version_1_opens_whole() {
        let stored = concat!(
            r#"{"v":1,"phase":"Installing","since":"2027-01-05T10:00:09Z","started":"2027-01-05T10:00:00Z","#,
            r#""from":"a","to":"a","revision":"r","attempt":"t","gpus":8,"canary":"k","byHand":true,"#,
            r#""broken":true,"returning":true,"cordon":true,"marks":["m"],"oldDriver":"d","oldValidator":"v","#,
            r#""bootId":"b","failure":{"node":"n","revision":"r","attempt":"t","weight":"Fatal","message":"m","#,
            r#""since":"2027-01-05T10:00:08Z"}}"#,
        );
        assert_eq!(serde_json::to_string(&State::parse(stored).unwrap()).unwrap(), stored);
        assert_eq!(State::parse(&stored.replace(r#""v":1"#, r#""v":2"#)), None);
    }

    #[test]
    fn the_stored_form_of_a_new_state_leaves_out_what_is_unset() {
        let stored = concat!(
            r#"{"v":1,"phase":"Waiting","since":"1970-01-01T00:00:00Z","started":"1970-01-01T00:00:00Z","#,
            r#""from":null,"to":"","revision":"","attempt":"","gpus":0}"#,
        );
        let state = State::new(Timestamp::UNIX_EPOCH);
        assert_eq!(serde_json::to_string(&state).unwrap(), stored);
        assert_eq!(State::parse(stored), Some(state));
    }
}

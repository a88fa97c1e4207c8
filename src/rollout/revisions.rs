//! The revisions that exist, those that are wanted, and those that are still needed.

use std::collections::BTreeSet;

use kube::core::Selector;

use super::Engine;
use super::adopt::Adoption;
use super::state::{Failure, State};
use crate::fleet::{Fleet, Key, Pod, digest};
use crate::stack::{Driver, DriverIdentity, Stack, StoredDriver};

/// Annotation on a driver's DaemonSet: its policy's `gpuConsumers`, which must outlive the policy.
pub const CONSUMERS: &str = "gpu-operator.dev/consumers";

pub struct Revision<'a> {
    pub stored: StoredDriver<'a>,
    pub failures: Vec<Failure>,
    pub has_ready_pod: bool,
    /// After a change in place, its pods have more than one.
    pod_hashes: Vec<&'a str>,
    pub consumers: Vec<Selector>,
    pub adoption: Option<Adoption>,
}

impl<'a> Revision<'a> {
    /// Sorted by name.
    pub fn all(fleet: &'a Fleet, vendor: &str) -> Vec<Self> {
        let origins = fleet.origins();
        let read = |stored: StoredDriver<'a>| {
            let text = stored.object.annotation(Failure::ANNOTATION).unwrap_or_default();
            let mut failures: Vec<Failure> = serde_json::from_str(text).unwrap_or_default();
            failures.retain(|failure| failure.revision == stored.identity.revision);
            let Key { namespace, name, .. } = stored.key;
            let its = || origins.iter().filter(|(origin, _)| origin.is(namespace, name));
            let has_ready_pod = its().any(|(_, is_ready)| *is_ready);
            let pod_hashes = its().map(|(origin, _)| origin.hash.as_str()).collect();
            let consumers = serde_json::from_str(stored.object.annotation(CONSUMERS).unwrap_or_default())
                .unwrap_or_default();
            Self {
                adoption: Adoption::of(stored.object),
                stored,
                failures,
                has_ready_pod,
                pod_hashes,
                consumers,
            }
        };
        let mut all: Vec<_> = StoredDriver::all(fleet, vendor).into_iter().map(read).collect();
        all.sort_by_key(Self::name);
        all
    }

    pub fn name(&self) -> &'a str {
        &self.stored.key.name
    }

    /// The revision that one of its pods installs.
    pub fn installed_by<'p>(&'p self, pod: &'p Pod) -> &'p str {
        self.installed_under(&pod.origin.hash)
    }

    /// The revisions that its pods install.
    pub fn installed(&self) -> impl Iterator<Item = &str> {
        self.pod_hashes.iter().map(|hash| self.installed_under(hash))
    }

    fn installed_under<'p>(&'p self, pod_hash: &'p str) -> &'p str {
        let runs_template = self.adoption.as_ref().is_some_and(|adoption| adoption.fingerprint == pod_hash);
        if runs_template { &self.stored.identity.revision } else { pod_hash }
    }

    /// Whether the driver that a pod of this DaemonSet installs has come up on any node.
    pub fn has_worked(&self, installs: &str) -> bool {
        self.has_ready_pod || self.stored.proof.as_ref().is_some_and(|proof| proof.revision == installs)
    }

    pub fn serves_pool_of(&self, wanted: &DriverIdentity) -> bool {
        let identity = &self.stored.identity;
        identity.family == wanted.family && identity.pool == wanted.pool && !self.stored.object.deleting
    }
}

/// The revision that a policy wants for one pool.
pub struct Goal<'a> {
    pub driver: &'a Driver,
    /// Its DaemonSet, once that exists.
    pub revision: Option<&'a Revision<'a>>,
    /// The pool's last proven revision.
    pub proven: Option<&'a Revision<'a>>,
    /// Where a node with no driver goes.
    pub landing: Option<&'a Revision<'a>>,
    /// A hash of the revision and of how it is judged. Failures under another do not count.
    pub attempt: String,
}

impl<'a> Goal<'a> {
    pub fn new(engine: &Engine<'a>, stack: &Stack, driver: &'a Driver) -> Self {
        let pool = || engine.revisions.iter().filter(|revision| revision.serves_pool_of(&driver.identity));
        let holders = pool().filter(|revision| revision.stored.identity.revision == driver.identity.revision);
        let revision = holders.min_by_key(|revision| (revision.failures.is_empty(), revision.name()));
        let trusted = pool()
            .filter(|revision| revision.stored.proven().is_some() && !Failure::stop(&revision.failures));
        let proven = trusted.max_by_key(|revision| revision.stored.proven());
        let rules = &stack.upgrade;
        // By hand no canary comes first, so a new node gets what the policy says.
        let direct = revision.filter(|revision| !rules.automatic && revision.failures.is_empty());
        Self {
            driver,
            revision,
            proven,
            landing: direct.or(proven).or(revision),
            attempt: digest(&(
                &driver.identity.revision,
                &rules.retry,
                rules.timeout.as_secs(),
                &rules.validation_job,
            )),
        }
    }

    pub fn hash(&self) -> &'a str {
        &self.driver.identity.revision
    }
}

/// The DaemonSets that are spoken for.
#[derive(Default)]
pub struct Claims {
    /// Named in a node's state, so that its template must not change.
    pub in_flight: BTreeSet<String>,
    pub pinned: BTreeSet<String>,
    /// Those, and whichever has pods, or is wanted or last proven.
    pub kept: BTreeSet<String>,
    /// The copies that wanted revisions mount.
    pub copies: BTreeSet<Key>,
}

impl Claims {
    pub fn new<'g>(engine: &Engine, goals: impl Iterator<Item = &'g Goal<'g>>) -> Self {
        let mut claims = Self::default();
        let mut kept = BTreeSet::new();
        for (_, node) in engine.fleet.nodes.iter() {
            kept.extend(node.labels.get(engine.names.pin_label));
            if let Some(state) = node.annotations.get(engine.names.state_annotation).and_then(State::parse) {
                claims.in_flight.extend(state.from.into_iter().chain([state.to]));
            }
        }
        claims.pinned = kept.iter().copied().map(str::to_owned).collect();
        kept.extend(
            engine.fleet.origins().into_iter().filter_map(|(origin, _)| origin.daemon_set.as_deref()),
        );
        for goal in goals {
            kept.extend(goal.revision.iter().chain(&goal.proven).map(|revision| revision.name()));
            claims.copies.extend(goal.driver.mounts.iter().map(|mount| mount.copy.clone()));
        }
        claims.kept = kept.into_iter().map(str::to_owned).chain(claims.in_flight.iter().cloned()).collect();
        claims
    }
}

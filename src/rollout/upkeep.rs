//! Looks after the revisions that are no longer applied from a policy, and collects them in the end.

use serde_json::json;

use super::daemon_sets::owners;
use super::revisions::{CONSUMERS, Claims, Goal, Revision};
use super::{Engine, Pass};
use crate::action::Action;
use crate::fleet::Key;
use crate::stack::{Mount, Stack, StoredDriver, to_json};

impl Engine<'_> {
    /// Gives a re-created policy its older revisions too, as NVIDIA's validator looks at their
    /// owner, and notes on each of a policy's revisions whom it must wait for.
    pub fn maintain(&self, stack: &Stack, goals: &[Goal], pass: &mut Pass) {
        for revision in self.revisions.iter().filter(|revision| !revision.stored.object.deleting) {
            let StoredDriver { key, object, identity, .. } = &revision.stored;
            let is_older = |goal: &Goal| {
                revision.serves_pool_of(&goal.driver.identity) && identity.revision != goal.hash()
            };
            let (is_owned, consumers) = (object.is_owned_by(&stack.policy.uid), &stack.upgrade.gpu_consumers);
            let mut metadata = if !is_owned && goals.iter().any(is_older) {
                json!({"ownerReferences": owners(stack)})
            } else if is_owned && stack.upgrade.is_given && revision.consumers != *consumers {
                json!({"annotations": {CONSUMERS: to_json(consumers).to_string()}})
            } else {
                continue;
            };
            metadata["uid"] = json!(object.uid);
            pass.draft.push(Action::Patch { key: (*key).clone(), patch: json!({"metadata": metadata}) });
        }
    }

    /// Deletes the revisions that nothing needs, and then the copies that they mounted.
    pub fn collect(&self, claims: &Claims, pass: &mut Pass) {
        for revision in self.revisions.iter().filter(|revision| !claims.kept.contains(revision.name())) {
            let StoredDriver { key, object, identity, .. } = &revision.stored;
            // Users type the vendor's name, so that DaemonSet goes last. An adopted one makes way for ours.
            let has_siblings = || {
                let mut others = self.revisions.iter().filter(|other| other.name() != key.name);
                others.any(|other| other.stored.identity.family == identity.family)
            };
            if !object.deleting
                && (key.name != identity.family || revision.adoption.is_some() || !has_siblings())
            {
                pass.draft.push(Action::Delete { key: (*key).clone(), uid: object.uid.clone() });
            }
        }
        let is_mounted = |key: &Key| {
            let mut mounts = self.revisions.iter().flat_map(|revision| &revision.stored.object.pods.mounts);
            mounts.any(|(kind, name)| *kind == key.kind && *name == key.name)
        };
        // A pod from before an update in place mounts copies that its DaemonSet no longer names.
        let has_older_pods = |it: &Revision| it.installed().any(|hash| hash != it.stored.identity.revision);
        if self.revisions.iter().any(has_older_pods) {
            return;
        }
        for (key, object) in self.fleet.objects.iter() {
            let is_copy = object.annotation(Mount::ANNOTATION) == Some(self.names.vendor);
            if is_copy && !object.deleting && !claims.copies.contains(key) && !is_mounted(key) {
                pass.draft.push(Action::Delete { key: key.clone(), uid: object.uid.clone() });
            }
        }
    }
}

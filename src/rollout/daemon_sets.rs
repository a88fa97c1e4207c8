//! Which DaemonSets hold a wanted revision, under which names, and what they look like.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::revisions::{Claims, Goal, Revision};
use super::{Engine, Pass};
use crate::action::Action;
use crate::fleet::{Key, Kind, REVISION, tolerates};
use crate::stack::{DriverIdentity, Proof, Stack, Wish, bounded_name, from_json, identify, push, to_json};

/// Tells the pods of a DaemonSet that lacks the vendor's name from those of the one that has it.
const DAEMON_SET_LABEL: &str = "gpu-operator.dev/daemonset";

impl<'a> Engine<'a> {
    /// The DaemonSets to apply for the pool at `index` of a stack's drivers. With `has_failed`,
    /// the policy's driver has failed in this pool or another.
    pub fn daemon_sets(
        &self,
        stack: &Stack,
        (index, goal): (usize, &Goal),
        has_failed: bool,
        claims: &mut Claims,
        pass: &mut Pass,
    ) -> Vec<(Key, Value)> {
        if goal.revision.is_some_and(|revision| revision.adoption.is_some()) {
            return Vec::new();
        }
        let mut missing = goal
            .driver
            .mounts
            .iter()
            .filter(|mount| self.fleet.objects.get(&mount.copy).is_none())
            .peekable();
        if missing.peek().is_some() {
            missing.for_each(|mount| pass.draft.push(Action::Copy(mount.clone())));
            return Vec::new();
        }
        let mut holders: Vec<_> = self
            .revisions
            .iter()
            .filter(|revision| !has_failed && self.changes_in_place(stack, goal, revision, claims))
            .collect();
        let mut bodies = Vec::new();
        // The way back is put aside before it is overwritten.
        let overwritten = |proven: &&Revision| {
            proven.stored.identity.revision != goal.hash()
                && holders.iter().any(|holder| holder.name() == proven.name())
        };
        if let Some(proven) = goal.proven.filter(overwritten) {
            holders.retain(|holder| holder.name() != proven.name());
            bodies.push(self.spare_of(stack, proven));
        }
        let mut names: BTreeSet<String> =
            goal.revision.into_iter().chain(holders).map(|revision| revision.name().to_owned()).collect();
        if names.is_empty() && bodies.is_empty() {
            names.insert(self.new_name(stack, index, goal, claims));
        }
        bodies.extend(
            names
                .iter()
                .map(|name| self.daemon_set(stack, &goal.driver.identity, goal.driver.body.clone(), name)),
        );
        claims.kept.extend(names);
        bodies
    }

    /// By hand a node is upgraded by deleting its pod, so its DaemonSet must have the wanted
    /// revision. And after such a change, a revert must not restart the pods that never left.
    fn changes_in_place(&self, stack: &Stack, goal: &Goal, revision: &Revision, claims: &Claims) -> bool {
        self.names.starts_on_pod_deletion
            && revision.adoption.is_none()
            && revision.serves_pool_of(&goal.driver.identity)
            && claims.pinned.contains(revision.name())
            && !claims.in_flight.contains(revision.name())
            && (!stack.upgrade.automatic || revision.installed().any(|installed| installed == goal.hash()))
    }

    /// A second DaemonSet with the same revision, which takes over as the last proven one.
    fn spare_of(&self, stack: &Stack, proven: &Revision) -> (Key, Value) {
        let (identity, sequence) = (&proven.stored.identity, proven.stored.proven().unwrap_or(0) + 1);
        let proof = to_json(Proof { revision: identity.revision.clone(), sequence }).to_string();
        let spec: Value = serde_json::from_str(&proven.stored.object.pods.spec).unwrap_or_default();
        let metadata =
            json!({"labels": proven.stored.object.labels, "annotations": {Proof::ANNOTATION: proof}});
        self.daemon_set(
            stack,
            identity,
            json!({"metadata": metadata, "spec": spec}),
            &self.free_name(identity),
        )
    }

    fn new_name(&self, stack: &Stack, index: usize, goal: &Goal, claims: &Claims) -> String {
        let (family, hashed) = (&goal.driver.identity.family, self.free_name(&goal.driver.identity));
        // A DaemonSet that somebody deleted comes back under the name that its nodes still give.
        let is_missed = |name: &str| {
            let pool = stack.nodes.iter().filter(|(_, member)| member.driver == Wish::Driver(index));
            let mut pins =
                pool.filter_map(|(node, _)| self.fleet.nodes.get(node)?.labels.get(self.names.pin_label));
            self.revision(name).is_none() && pins.any(|pin| pin == name)
        };
        let is_adopted = self.revision(family).is_some_and(|revision| revision.adoption.is_some());
        let is_free = is_missed(family) || !(claims.kept.contains(family) || is_adopted);
        if is_free && !is_missed(&hashed) { family.clone() } else { hashed }
    }

    /// The vendor's name with a hash. After a change in place, that can be in use for another revision.
    fn free_name(&self, identity: &DriverIdentity) -> String {
        let hashed = bounded_name(&identity.family, &format!("-{:.8}", identity.revision));
        let numbered = (2..).map(|number| bounded_name(&hashed, &format!("-{number}")));
        let mut candidates = std::iter::once(hashed.clone()).chain(numbered);
        candidates.find(|name| self.revision(name).is_none()).expect("there are endless candidates")
    }

    fn daemon_set(
        &self,
        stack: &Stack,
        identity: &DriverIdentity,
        mut body: Value,
        name: &str,
    ) -> (Key, Value) {
        let key = Key::new(Kind::DaemonSet, stack.namespace, name);
        identify(&key, &mut body);
        body["metadata"]["ownerReferences"] = owners(stack);
        body["metadata"]["annotations"][DriverIdentity::ANNOTATION] = json!(to_json(identity).to_string());
        let spec = &mut body["spec"];
        spec["updateStrategy"] = json!({"type": "OnDelete"});
        if name != identity.family {
            spec["selector"]["matchLabels"][DAEMON_SET_LABEL] = json!(name);
            spec["template"]["metadata"]["labels"][DAEMON_SET_LABEL] = json!(name);
        }
        spec["template"]["metadata"]["annotations"][REVISION] = json!(identity.revision);
        spec["template"]["spec"]["nodeSelector"][self.names.pin_label] = json!(name);
        self.keep_needed_tolerations(name, &mut spec["template"]["spec"]["tolerations"]);
        (key, body)
    }

    /// The DaemonSet controller deletes a running pod once the template stops tolerating a
    /// NoExecute taint of its node, OnDelete or not.
    fn keep_needed_tolerations(&self, daemon_set: &str, tolerations: &mut Value) {
        let Some(revision) = self.revision(daemon_set) else { return };
        let wanted: Vec<_> = from_json(tolerations);
        for toleration in revision.stored.object.pods.tolerations.iter().filter(|old| !wanted.contains(*old))
        {
            let nodes = self
                .fleet
                .nodes
                .iter()
                .filter(|(_, node)| node.labels.get(self.names.pin_label) == Some(daemon_set));
            let mut taints =
                nodes.flat_map(|(_, node)| &node.taints).filter(|taint| taint.effect == "NoExecute");
            if taints
                .any(|taint| tolerates(std::slice::from_ref(toleration), taint) && !tolerates(&wanted, taint))
            {
                push(tolerations, to_json(toleration));
            }
        }
    }
}

/// The operator's namespace is a second owner, so that deleting the policy collects no driver.
pub fn owners(stack: &Stack) -> Value {
    let mut owners = json!([stack.owner_reference()]);
    if let Some(namespace) = stack.fleet.objects.get(&Key::new(Kind::Namespace, "", stack.operator_namespace))
    {
        push(
            &mut owners,
            json!({"apiVersion": "v1", "kind": "Namespace", "name": stack.operator_namespace, "uid": namespace.uid}),
        );
    }
    owners
}

//! Pins that are set or removed outside any upgrade, because no GPU work can be lost.

use super::budget::Budget;
use super::report::{Obstacle, Severity};
use super::revisions::{Goal, Revision};
use super::state::State;
use super::step::Flight;
use super::swaps::Swaps;
use super::view::View;
use super::{Engine, Pass};
use crate::fleet::{Cordon, Fleet, Kind, Name, Node};
use crate::stack::{DriverNames, Member, NodePatch, Progress, Stack, Upgrade, Wish};

/// A pin that keeps an adopted DaemonSet, which serves every node without one, off a node.
pub const NO_DRIVER: &str = "none";

impl<'a> Engine<'a> {
    /// Gives a node its first pin, or back the one that it lost.
    pub fn pin_new(
        &self,
        view: &View,
        goal: &Goal<'a>,
        rules: &Upgrade,
        swaps: &mut Swaps<'a>,
        pass: &mut Pass,
    ) -> Option<Obstacle> {
        let running = self.running_on(view);
        let Some(revision) = running.or(if view.is_inherited { goal.revision } else { goal.landing }) else {
            pass.draft.deferred.insert(view.name.clone());
            return None;
        };
        let had_another_driver = running.is_none()
            && !view.is_inherited
            && self.names.replaces_host_driver
            && self.names.signs.offered_by(view.node).next().is_some();
        if had_another_driver && let Some(wait) = swaps.objection(self, view, revision, rules, pass) {
            return Some(wait);
        }
        if had_another_driver && !self.is_fenced(view, rules, pass) {
            if self.first_user(view, rules).is_none() {
                swaps.note(view, revision);
            }
            let message = format!(
                "keeps the driver that it came with until pod {} is gone",
                self.first_user(view, rules)?
            );
            return Some(Obstacle::on(view, Severity::Expected, "WaitingToInstall", message));
        }
        let progress = if revision.stored.identity.revision == goal.hash() {
            Progress::Done
        } else {
            Progress::Required
        };
        let mut patch = match self.interrupted(view, goal, revision) {
            Some(state) => view.hold(state),
            None => view.labelled(rules.automatic.then_some(progress)),
        };
        patch.label(view.node, self.names.pin_label, Some(revision.name()));
        pass.draft.patch_node(view.name, patch, None);
        None
    }

    /// The revision that has a pod on the node, whatever its pin says.
    pub fn running_on(&self, view: &View) -> Option<&'a Revision<'a>> {
        self.fleet.pods_on(view.name).find_map(|(_, pod)| self.revision(pod.origin.daemon_set.as_ref()?))
    }

    /// The state of a node that the vendor's operator left in mid-upgrade, so that we finish it or
    /// hand it back. NVIDIA's has our name as field manager, so its cordon counts as ours.
    fn interrupted(&self, view: &View, goal: &Goal, from: &Revision) -> Option<State> {
        let is_cordoned = view.node.cordon == Cordon::Ours
            && view.node.labels.has(self.names.progress_label)
            && !view.is_labelled(Progress::Done);
        (is_cordoned || self.names.taint.is_some_and(|key| view.has_taint(key))).then(|| State {
            from: Some(from.name().to_owned()),
            to: goal.revision.unwrap_or(from).name().to_owned(),
            revision: goal.hash().to_owned(),
            attempt: goal.attempt.clone(),
            cordon: is_cordoned,
            ..State::new(self.now)
        })
    }

    /// Moves a node on whose driver is not going to work: it is for another kernel or OS, is gone,
    /// or has never worked anywhere. Says whether that is under way.
    pub fn rescue(&self, view: &View, goal: &Goal, rules: &Upgrade, pass: &mut Pass) -> bool {
        let Some(landing) = goal.landing.filter(|_| !view.driver_ready()) else { return false };
        let has_worked = view.pinned.is_some_and(|pinned| {
            let installs =
                view.driver.map_or(&*pinned.stored.identity.revision, |(_, pod)| pinned.installed_by(pod));
            pinned.stored.identity.pool == goal.driver.identity.pool && pinned.has_worked(installs)
        });
        if has_worked || view.runs(&landing.stored.identity.revision) {
            return false;
        }
        // The driver may have come up without our having heard of it yet.
        if !self.is_fenced(view, rules, pass) {
            return self.first_user(view, rules).is_none();
        }
        match view.driver {
            Some((key, pod)) if view.pin == Some(landing.name()) => {
                pass.fences.insert(view.name.clone());
                self.delete_pod(key, pod, pass);
            }
            _ => self.set_pin(view, Some(landing.name()), NodePatch::default(), pass),
        }
        true
    }

    /// Takes the drivers that nobody wants any more off their nodes, once nothing uses them.
    /// Returns, for each stack, what its nodes still wait for.
    pub fn retire_unwanted(&self, stacks: &'a [Stack<'a>], pass: &mut Pass) -> Vec<Vec<Obstacle>> {
        let no_rules = Upgrade::default();
        let mut obstacles = vec![Vec::new(); stacks.len()];
        for (name, node) in unwanted(self.names, stacks, self.fleet) {
            let view = View::new(self, name, node, Member::default());
            let owns = |stack: &Stack| {
                view.pinned.is_some_and(|pinned| pinned.stored.object.is_owned_by(&stack.policy.uid))
            };
            let owner = stacks.iter().position(owns);
            let obstacle = self.retire(&view, owner.map_or(&no_rules, |owner| &stacks[owner].upgrade), pass);
            if let Some(owner) = owner {
                obstacles[owner].extend(obstacle);
            }
        }
        obstacles
    }

    fn retire(&self, view: &View<'a>, rules: &Upgrade, pass: &mut Pass) -> Option<Obstacle> {
        if let Some(state) = &view.state {
            let flight = Flight { engine: self, view, state, stack: None, goal: None, rules, stopped: false };
            return flight.step(&mut Budget::default(), pass);
        }
        // A DaemonSet that we do not see may be in a namespace that we may not read.
        let has_no_driver = view.pinned.is_none() && self.fleet.denied(Kind::DaemonSet).next().is_none();
        if !view.garbled && (has_no_driver || self.is_fenced(view, rules, pass)) {
            let mut patch = view.labelled(None);
            view.note_setback(None, &mut patch);
            let has_adopted = self.revisions.iter().any(|revision| revision.adoption.is_some());
            self.set_pin(view, has_adopted.then_some(NO_DRIVER), patch, pass);
        }
        let user = self.first_user(view, rules)?;
        let message = format!("keeps a driver that is no longer wanted until pod {user} is gone");
        Some(Obstacle::on(view, Severity::Expected, "WaitingToRemove", message))
    }

    pub fn first_user(&self, view: &View, rules: &Upgrade) -> Option<String> {
        Some(self.survey(view, rules)?.pods.iter().find(|pod| self.uses_gpu(pod, rules))?.path())
    }

    fn set_pin(&self, view: &View, pin: Option<&str>, mut patch: NodePatch, pass: &mut Pass) {
        patch.label(view.node, self.names.pin_label, pin);
        pass.draft.patch_node(view.name, patch, None);
    }
}

/// The nodes that are pinned or in our hands, and on which none of a vendor's stacks wants a driver.
pub fn unwanted<'f>(
    names: &DriverNames,
    stacks: &[Stack],
    fleet: &'f Fleet,
) -> impl Iterator<Item = (&'f Name, &'f Node)> {
    let members = stacks.iter().flat_map(|stack| &stack.nodes);
    let wanted: foldhash::HashSet<_> =
        members.filter(|(_, member)| member.driver != Wish::None).map(|(name, _)| name).collect();
    fleet.nodes.iter().filter(move |(name, node)| {
        !wanted.contains(name)
            && (node.labels.has(names.pin_label) || node.annotations.has(names.state_annotation))
    })
}

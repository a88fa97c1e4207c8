//! One node as the rollout sees it, and the writes that change its state.

use k8s_openapi::api::core::v1::Taint;

use super::Engine;
use super::revisions::{Goal, Revision};
use super::state::{Phase, Setback, State};
use crate::fleet::{Cordon, Name, Node, Pod, PodKey};
use crate::stack::{DriverNames, Member, NodePatch, Progress, UPGRADE_TAINT, Wish, to_json};

/// These keep Cluster Autoscaler and Karpenter from removing a node that we emptied.
pub const AUTOSCALER_MARKS: [&str; 2] =
    ["cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"];

pub struct View<'a> {
    pub names: &'static DriverNames,
    pub name: &'a Name,
    pub node: &'a Node,
    pub pin: Option<&'a str>,
    /// The DaemonSet that the pin names, if it exists.
    pub pinned: Option<&'a Revision<'a>>,
    pub state: Option<Box<State>>,
    /// There is a state annotation that we cannot read.
    pub garbled: bool,
    /// The pinned DaemonSet's pod.
    pub driver: Option<(&'a PodKey, &'a Pod)>,
    pub validator: Option<(&'a PodKey, &'a Pod)>,
    pub needs_validator: bool,
    pub is_inherited: bool,
    /// It needs no driver of ours to work.
    brings_driver: bool,
    pub in_repair: bool,
}

impl<'a> View<'a> {
    pub fn new(engine: &Engine<'a>, name: &'a Name, node: &'a Node, member: Member) -> Self {
        let names = engine.names;
        let pin = node.labels.get(names.pin_label);
        let pinned = pin.and_then(|pin| engine.revision(pin));
        let pods = engine.fleet.pods_on(name).filter(|(_, pod)| {
            pinned.is_none_or(|pinned| pod.origin.namespace == pinned.stored.key.namespace)
        });
        let pods: Vec<_> = pods.collect();
        let pod_of = |is_it: &dyn Fn(&Pod) -> bool| {
            let fitting = pods.iter().copied().filter(|(_, pod)| is_it(pod));
            fitting.max_by_key(|(_, pod)| (!pod.terminating, pod.created))
        };
        let stored = node.annotations.get(names.state_annotation);
        let state = stored.and_then(State::parse).map(Box::new);
        Self {
            names,
            name,
            node,
            pin,
            pinned,
            garbled: stored.is_some() && state.is_none(),
            state,
            driver: pinned.and_then(|_| pod_of(&|pod| pod.origin.daemon_set.as_deref() == pin)),
            validator: pod_of(&|pod| engine.fleet.is_of_operand(pod, names.is_validator)),
            needs_validator: member.validated,
            is_inherited: member.is_inherited,
            brings_driver: member.driver == Wish::None && pin.is_none(),
            in_repair: engine.is_in_repair(name, node),
        }
    }

    pub fn driver_ready(&self) -> bool {
        self.driver.is_some_and(|(_, pod)| pod.ready)
    }

    fn has_driver(&self) -> bool {
        self.brings_driver || self.driver_ready()
    }

    pub fn works(&self) -> bool {
        self.has_driver() && (!self.needs_validator || self.validator.is_some_and(|(_, pod)| pod.ready))
    }

    /// Whether it counts against `maxUnavailable`.
    pub fn is_down(&self) -> bool {
        self.is_held()
            || self.in_repair
            || self.node.cordon != Cordon::None
            || !self.node.ready
            || !self.works()
    }

    /// Down beyond doubt. One that only lacks its validator, or whose driver pod is being replaced,
    /// may well be doing work unless it is known to be `unused`.
    pub fn is_out_of_service(&self, unused: bool) -> bool {
        let is_broken = self.pinned.is_none()
            || self.awaits_safe_load()
            || self.driver.is_some_and(|(_, pod)| pod.trouble.is_some());
        self.node.cordon != Cordon::None || (!self.has_driver() && (unused || is_broken))
    }

    pub fn is_held(&self) -> bool {
        self.state.is_some() || self.garbled
    }

    pub fn phase(&self) -> Option<Phase> {
        self.state.as_ref().map(|state| state.phase)
    }

    pub fn runs(&self, revision: &str) -> bool {
        self.pinned.is_some_and(|pinned| {
            pinned.stored.identity.revision == revision
                && self.driver.is_none_or(|(_, pod)| pinned.installed_by(pod) == revision)
        })
    }

    /// Runs the revision, works, and is no longer in our hands.
    pub fn proves(&self, revision: &str) -> bool {
        self.runs(revision) && self.works() && !self.is_held()
    }

    pub fn gpus(&self) -> u64 {
        let amounts = self.names.signs.offered_by(self.node);
        // The API server writes a multiple of a thousand, as time-slicing can give, with a suffix.
        amounts.filter_map(|amount| amount.replace('k', "000").parse::<u64>().ok()).sum()
    }

    pub fn is_skipped(&self) -> bool {
        self.node.labels.is_true(self.names.skip_label)
    }

    pub fn awaits_safe_load(&self) -> bool {
        let value = self.names.safe_load_annotation.and_then(|key| self.node.annotations.get(key));
        value.is_some_and(|value| !value.is_empty())
    }

    pub fn is_labelled(&self, progress: Progress) -> bool {
        self.node.labels.get(self.names.progress_label) == Some((self.names.progress_value)(progress))
    }

    pub fn has_taint(&self, key: &str) -> bool {
        self.node.taints.iter().any(|taint| taint.key == key)
    }

    /// The node's setback in this attempt, if it has had one.
    pub fn setback(&self, goal: &Goal) -> Option<Setback> {
        let setback: Setback =
            serde_json::from_str(self.node.annotations.get(&self.names.setback_annotation())?).ok()?;
        (setback.attempt == goal.attempt).then_some(setback)
    }

    pub fn note_setback(&self, setback: Option<Setback>, patch: &mut NodePatch) {
        let text = setback.map(|setback| to_json(setback).to_string());
        patch.annotation(self.node, self.names.setback_annotation(), text.as_deref());
    }

    pub fn labelled(&self, progress: Option<Progress>) -> NodePatch {
        let mut patch = NodePatch::default();
        patch.label(self.node, self.names.progress_label, progress.map(self.names.progress_value));
        patch
    }

    /// Stores a state together with the cordon and annotations that go with it.
    pub fn hold(&self, mut state: State) -> NodePatch {
        let mut patch = self.labelled(Some(state.progress()));
        if state.phase == Phase::Soaking {
            self.reopen(&mut patch);
            state.cordon = false;
        } else {
            patch.taints = self.names.taint.and_then(|key| self.tainted(key).taints);
            if self.node.cordon == Cordon::None {
                patch.unschedulable = Some(true);
                state.cordon = true;
            }
        }
        self.mark_for_autoscalers(&mut state.marks, &mut patch);
        let text = serde_json::to_string(&state).expect("a state serialises");
        patch.annotation(self.node, self.names.state_annotation, Some(&text));
        patch
    }

    /// `marks` are those that are ours to remove.
    pub fn mark_for_autoscalers(&self, marks: &mut Vec<String>, patch: &mut NodePatch) {
        for mark in AUTOSCALER_MARKS.into_iter().filter(|mark| !self.node.annotations.has(mark)) {
            patch.annotation(self.node, mark, Some("true"));
            marks.retain(|known| known != mark);
            marks.push(mark.to_owned());
        }
    }

    /// Undoes all that [`Self::hold`] and [`Self::tainted`] did.
    pub fn release(&self, progress: Option<Progress>) -> NodePatch {
        let mut patch = self.labelled(progress);
        self.reopen(&mut patch);
        for mark in self.state.iter().flat_map(|state| &state.marks) {
            patch.annotation(self.node, mark.clone(), None);
        }
        patch.annotation(self.node, self.names.state_annotation, None);
        patch
    }

    pub fn tainted(&self, key: &str) -> NodePatch {
        let taints = || self.node.taints.iter().cloned().chain([no_schedule(key)]).collect();
        NodePatch { taints: (!self.has_taint(key)).then(taints), ..NodePatch::default() }
    }

    fn reopen(&self, patch: &mut NodePatch) {
        if self.state.as_ref().is_some_and(|state| state.cordon) && self.node.cordon == Cordon::Ours {
            patch.unschedulable = Some(false);
        }
        patch.retaint(self.node, |key| key == UPGRADE_TAINT || Some(key) == self.names.taint, &[]);
    }
}

pub fn no_schedule(key: &str) -> Taint {
    Taint { key: key.into(), value: Some("true".into()), effect: "NoSchedule".into(), ..Taint::default() }
}

//! Takes out nodes that have a fault, and reboots, tests and returns them. It shares the rollout's
//! budget, surveys, evictions and short-lived pods. `docs/repair.md` has the diagram.
//!
//! ```text
//! faults (who is sick) -> admit (who may go) -> step (those in repair)
//! ```

mod admit;
mod drain;
mod faults;
mod state;
mod step;

use std::collections::BTreeMap;

use jiff::SignedDuration;
use serde_json::json;

use faults::Examiner;
pub use state::RepairState;
use step::Case;

use super::view::View;
use super::{Engine, Pass};
use crate::action::Event;
use crate::api::status::{NodeRepair, RepairOutcome, RepairRun, RepairStatus, RepairStep};
use crate::api::time::Time;
use crate::fleet::{Name, PodPhase};
use crate::stack::repair::{NodeRecord, Repair, SKIP_REPAIR};
use crate::stack::{Member, NodePatch, Stack};

/// Of nodes in status, and of each one's past repairs there.
const LISTED: usize = 50;
const RUNS_LISTED: usize = 5;
const HISTORY_LASTS: SignedDuration = SignedDuration::from_hours(72);

/// What repairs add to a pass.
#[derive(Default)]
pub struct Repairs {
    /// Each is to be its node's only write of the pass, as taints are written as a whole list.
    pub writes: BTreeMap<Name, (NodePatch, Vec<Event>)>,
    /// The nodes that those writes take out.
    pub taken: Vec<Name>,
    /// One for each stack.
    pub statuses: Vec<Option<RepairStatus>>,
}

#[derive(Default)]
struct Census {
    status: RepairStatus,
    under_way: usize,
    /// Faulty nodes that have been left out. They say nothing of the monitor any more.
    known_faults: u32,
}

/// One policy's repairs.
struct Ward<'e, 'a> {
    engine: &'e Engine<'a>,
    /// All of the vendor's, since a node may get its driver from another.
    stacks: &'a [Stack<'a>],
    stack: &'a Stack<'a>,
    rules: &'a Repair,
    examiner: Examiner<'e, 'a>,
}

impl<'a> Engine<'a> {
    pub(super) fn repair(&self, stacks: &'a [Stack<'a>], pass: &mut Pass) -> Repairs {
        let mut repairs = Repairs::default();
        for stack in stacks {
            pass.draft.policy = Some(stack.key.clone());
            let ward =
                |rules| Ward { engine: self, stacks, stack, rules, examiner: Examiner::new(self, rules) };
            let status = stack.repair.as_ref().map(|rules| ward(rules).run(&mut repairs, pass));
            repairs.statuses.push(status);
        }
        pass.draft.policy = None;
        self.discharge_unwanted(stacks, &mut repairs, pass);
        repairs
    }

    /// Hands back the nodes that no policy repairs any more. One that cannot be read may still mean to.
    fn discharge_unwanted(&self, stacks: &[Stack], repairs: &mut Repairs, pass: &mut Pass) {
        let names = &self.names.repair;
        for (name, node) in self.fleet.nodes.iter() {
            let is_ours =
                node.annotations.has(names.state_annotation) || node.annotations.has(names.record_annotation);
            if !is_ours || keeper(stacks, name).is_some() {
                continue;
            }
            let view = View::new(self, name, node, Member::default());
            let state = RepairState::of(&view);
            let is_frozen = stacks.iter().any(|stack| stack.nodes.contains_key(name) && stack.incomplete());
            if is_frozen && state.as_ref().is_none_or(|state| state.keeps_pods_off(node)) {
                continue;
            }
            // A pod that may yet reboot the node goes first.
            if state.is_some() && self.has_running_task(&view) {
                continue;
            }
            let mut patch = state.as_ref().map(|state| state.release(&view)).unwrap_or_default();
            NodeRecord::default().store(names, node, &mut patch);
            if state.is_none() {
                pass.draft.patch_node(name, patch, None);
            } else {
                let event =
                    self.repair_event("ended", false, "The node is in service again: repairs are off");
                repairs.writes.insert(name.clone(), (patch, vec![event]));
            }
        }
    }

    fn repair_event(&self, kind: &str, warning: bool, message: impl Into<String>) -> Event {
        let name = Some(format!("{}-gpu-remediation-{kind}-", self.names.vendor));
        Event { name, ..Event::new(warning, self.names.repair.event_reason, message) }
    }
}

/// The stack that repairs a node.
fn keeper<'s>(stacks: &'s [Stack<'s>], name: &Name) -> Option<&'s Stack<'s>> {
    let member = |stack: &&Stack| stack.nodes.get(name).is_some_and(|member| !member.is_guest);
    stacks.iter().filter(member).find(|stack| stack.repair.is_some())
}

impl<'a> Ward<'_, 'a> {
    fn run(&self, repairs: &mut Repairs, pass: &mut Pass) -> RepairStatus {
        let (engine, names) = (self.engine, self.rules.names);
        let (mut census, mut sick, mut total) = (Census::default(), Vec::new(), 0);
        let mut idle_node = None;
        let is_kept = |name: &&Name| keeper(self.stacks, name).is_some_and(|it| it.key == self.stack.key);
        for name in self.stack.nodes.keys().filter(is_kept) {
            let Some(node) = engine.fleet.nodes.get(name) else { continue };
            let view = View::new(engine, name, node, self.driver_stack(name).nodes[name]);
            let mut record = NodeRecord::of(names, node);
            total += 1;
            if view.in_repair {
                let entry = self.tend(&view, &record, &mut census, repairs, pass);
                census.status.nodes.push(entry);
                continue;
            }
            let fault = self.examiner.examine(&view, &mut record, pass.draft);
            self.forget_old_runs(&mut record, pass);
            let mut patch = NodePatch::default();
            record.store(names, node, &mut patch);
            match fault.filter(|_| !node.labels.is_true(SKIP_REPAIR)) {
                Some(fault) => sick.push((view, record, fault)),
                None => {
                    // Left on the node, either would steer a later repair.
                    patch.label(node, names.resume_label, None);
                    patch.label(node, names.abort_label, None);
                    idle_node = idle_node.or((node.ready && !view.is_held()).then_some(view));
                }
            }
            pass.draft.patch_node(name, patch, None);
        }
        let Census { mut status, under_way, known_faults } = census;
        status.limit = self.rules.limit(total) as u32;
        status.faulty += sick.len() as u32;
        status.breaker_open = status.faulty - known_faults > status.limit;
        self.admit(sick, under_way, &mut status, repairs, pass);
        status.mapping_trouble = self.fetch_mapping(idle_node.as_ref(), pass);
        status.nodes.truncate(LISTED);
        status
    }

    /// Steps a node that is in repair.
    fn tend(
        &self,
        view: &View<'a>,
        record: &NodeRecord,
        census: &mut Census,
        repairs: &mut Repairs,
        pass: &mut Pass,
    ) -> NodeRepair {
        let status = &mut census.status;
        status.in_repair += 1;
        let Some(state) = &RepairState::of(view) else {
            status.need_person += 1;
            let annotation = self.rules.names.state_annotation;
            let message = format!("annotation {annotation} cannot be read; remove it and the node's taint");
            return self.entry(view, "UnreadableState", RepairStep::Failed, message, record);
        };
        let is_faulty = self.examiner.remaining(view, &state.remedy, record).is_some();
        status.faulty += u32::from(is_faulty);
        census.known_faults += u32::from(is_faulty && !state.is_under_way());
        census.under_way += usize::from(state.is_under_way());
        status.need_person += u32::from(matches!(state.step, RepairStep::Failed | RepairStep::Paused));
        let message = match (Case { ward: self, view, state, record }).step(pass) {
            step::Next::Wait(message) => message,
            step::Next::Stuck(message) => {
                status.need_person += 1;
                message
            }
            step::Next::Write(write) => {
                repairs.writes.insert(view.name.clone(), *write);
                String::new()
            }
        };
        let entry = self.entry(view, &state.remedy.node_condition, state.step, message, record);
        NodeRepair { since: Time(state.since), ..entry }
    }

    /// Its time is that at which status first named the node in this step.
    fn entry(
        &self,
        view: &View,
        fault: &str,
        step: RepairStep,
        message: String,
        record: &NodeRecord,
    ) -> NodeRepair {
        let earlier = self.stack.policy.status["repair"]["nodes"].as_array().into_iter().flatten();
        let mut same = earlier.filter(|it| it["node"] == **view.name && it["step"] == step.as_str());
        let since = same.find_map(|it| it["since"].as_str()?.parse().ok()).unwrap_or(self.engine.now);
        let history = record.history[record.history.len().saturating_sub(RUNS_LISTED)..].to_vec();
        NodeRepair {
            node: view.name.to_string(),
            fault: fault.into(),
            step,
            since: Time(since),
            message,
            history,
        }
    }

    /// The stack whose budget the node draws on.
    fn driver_stack(&self, name: &Name) -> &'a Stack<'a> {
        self.stacks.iter().find(|stack| stack.has_driver_on(name)).unwrap_or(self.stack)
    }

    fn forget_old_runs(&self, record: &mut NodeRecord, pass: &mut Pass) {
        let windows = || self.rules.remedies.iter().map(|remedy| remedy.recovery_policy.window());
        // While the mapping cannot be read, neither can its windows.
        let lasts = || Some(windows().max()?.max(HISTORY_LASTS));
        let mut is_old = |run: &RepairRun| {
            lasts().is_some_and(|it| pass.draft.is_due(run.started.0 + it, self.engine.now))
        };
        record.history.retain(|run| !is_old(run));
    }

    /// Runs the pod that creates the mapping, on the node that has it or else on `idle_node`.
    fn fetch_mapping(&self, idle_node: Option<&View>, pass: &mut Pass) -> Option<String> {
        let spec = self.rules.mapping_pod.as_ref()?;
        let name = self.engine.task_name("repair-mapping", (spec, &self.stack.policy.uid));
        match self.engine.fleet.pods.iter().find(|(_, pod)| *pod.name == name) {
            Some((_, pod)) => {
                pass.tasks.insert(name);
                (pod.phase != PodPhase::Unfinished || pod.pull_failed).then(|| {
                    format!(
                        "configMapImage has not given a mapping; delete its pod to try again: {}",
                        pod.tell()
                    )
                })
            }
            None => {
                self.engine.start_task(idle_node?, self.stack, &name, json!({"spec": spec}), pass);
                None
            }
        }
    }
}

/// Adds a repair that begins now to the node's history.
fn note_start(record: &mut NodeRecord, state: &RepairState, outcome: Option<RepairOutcome>) {
    record.suspicion = None;
    record.history.push(RepairRun {
        fault: state.remedy.node_condition.clone(),
        outcome,
        started: Time(state.started),
    });
    // More than any window's limit can count.
    record.history.drain(..record.history.len().saturating_sub(u8::MAX.into()));
}

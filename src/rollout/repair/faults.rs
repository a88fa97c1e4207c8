//! Tells whether a node has a fault: by its conditions, and by the built-in triggers.

use std::cell::OnceCell;
use std::collections::HashSet;

use crate::action::Draft;
use crate::api::mapping::Remedy;
use crate::fleet::{Origin, Pod, digest};
use crate::rollout::Engine;
use crate::rollout::step::RESTART_LIMIT;
use crate::rollout::view::View;
use crate::stack::Stack;
use crate::stack::repair::{GPU_MISSING, GPU_UNHEALTHY, NodeRecord, Repair, STACK_FAILING, Suspicion};

/// In place of a layout's hash.
const CHANGING: &str = "changing";

pub struct Fault<'a> {
    pub remedy: &'a Remedy,
    /// What shows it, in words.
    pub sign: String,
}

pub struct Examiner<'e, 'a> {
    engine: &'e Engine<'a>,
    rules: &'a Repair,
    /// The templates whose pod is ready on some node.
    working: OnceCell<HashSet<&'a Origin>>,
}

impl<'e, 'a> Examiner<'e, 'a> {
    pub fn new(engine: &'e Engine<'a>, rules: &'a Repair) -> Self {
        Self { engine, rules, working: OnceCell::new() }
    }

    /// For a node that is not in repair. Brings its record up to date.
    pub fn examine(&self, view: &View<'a>, record: &mut NodeRecord, draft: &mut Draft) -> Option<Fault<'a>> {
        let is_reconfiguring = (self.rules.names.is_reconfiguring)(view.node);
        if is_reconfiguring && !record.layout.is_empty() {
            // An edited layout keeps its name, so the labels alone would not show the change.
            (record.layout, record.gpus) = (CHANGING.into(), 0);
        }
        let is_disturbed = is_reconfiguring || view.is_held();
        let built_in = if !is_disturbed && self.trusts_operands(view) {
            self.learn(view, record, draft);
            let marked = self.marked(view).filter(|_| self.has_settled(view, record, draft));
            marked.or(self.lasting(view, record, draft))
        } else {
            record.suspicion = None;
            None
        };
        if is_disturbed {
            return None;
        }
        let sign_of = |fault: &str| {
            let reported = view.node.conditions.get(fault).filter(|status| *status == "True");
            let sign = reported.map(|_| format!("condition {fault} is True"));
            sign.or_else(|| built_in.clone().filter(|(own, _)| *own == fault).map(|(_, sign)| sign))
        };
        record.dismissed.take_if(|fault| sign_of(fault).is_none());
        // Most nodes show nothing, and a mapping can be long.
        if built_in.is_none() && view.node.conditions.iter().next().is_none() {
            return None;
        }
        let mut remedies =
            self.rules.remedies.iter().filter(|it| Some(&it.node_condition) != record.dismissed.as_ref());
        remedies.find_map(|remedy| Some(Fault { remedy, sign: sign_of(&remedy.node_condition)? }))
    }

    /// Why the device plugin that the node should run offers nothing, if so.
    pub fn missing_plugin(&self, stack: &Stack, view: &View) -> Option<String> {
        let mut plugins = stack.operands.iter().filter(|operand| (self.rules.names.is_plugin)(&operand.name));
        let wanted = plugins.find(|operand| view.node.labels.matches(&operand.node_selector))?;
        match self.plugin(view) {
            None => Some(format!("{} has no pod", wanted.name)),
            Some(pod) => (!pod.ready).then(|| pod.describe()),
        }
    }

    /// For a node in repair: what shows that it is not well yet.
    pub fn remaining(&self, view: &View<'a>, remedy: &Remedy, record: &NodeRecord) -> Option<String> {
        let reported = |remedy: &Remedy, is_bad: fn(&str) -> bool| {
            let status = view.node.conditions.get(&remedy.node_condition).filter(|it| is_bad(it))?;
            Some(format!("condition {} is {status}", remedy.node_condition))
        };
        let others = || self.rules.remedies.iter().find_map(|other| reported(other, |it| it == "True"));
        let built_in = || Some(self.marked(view).or_else(|| self.shortfall(view, record))?.1);
        // A monitor that no longer answers has not said that the fault is gone.
        (reported(remedy, |_| true).or_else(others))
            .or_else(|| built_in().filter(|_| self.rules.built_in_triggers))
    }

    fn trusts_operands(&self, view: &View) -> bool {
        self.rules.built_in_triggers && view.node.ready && !(self.rules.names.is_misconfigured)(view.node)
    }

    fn plugin(&self, view: &View) -> Option<&'a Pod> {
        let pods = self.engine.fleet.pods_on(view.name).map(|(_, pod)| pod);
        let is_plugin = |pod: &&Pod| self.engine.fleet.is_of_operand(pod, self.rules.names.is_plugin);
        pods.filter(is_plugin).max_by_key(|pod| !pod.terminating)
    }

    /// What decides how many GPUs the node offers. `None` while the count says nothing.
    fn setting(&self, view: &View, record: &NodeRecord) -> Option<(String, &'a str)> {
        let plugin = match self.plugin(view) {
            Some(pod) => pod.ready.then_some(pod.origin.hash.as_str())?,
            None => record.plugin.is_empty().then_some("")?,
        };
        let layout: Vec<_> =
            self.rules.names.layout_labels.iter().map(|key| view.node.labels.get(key)).collect();
        view.works().then(|| (digest(&layout), plugin))
    }

    fn learn(&self, view: &View, record: &mut NodeRecord, draft: &mut Draft) {
        let Some((layout, plugin)) = self.setting(view, record) else { return };
        let (now, is_new) = (self.engine.now, record.layout.is_empty());
        if is_new && view.gpus() == 0 {
            return;
        }
        if (&*record.layout, &*record.plugin) != (&*layout, plugin) {
            (record.layout, record.plugin, record.gpus) = (layout, plugin.into(), 0);
            record.changed = (!is_new).then_some(now);
        }
        record.changed.take_if(|changed| draft.is_due(*changed + self.rules.grace, now));
        if record.changed.is_none() {
            record.gpus = record.gpus.max(view.gpus());
        }
    }

    /// An exporter may take a while to find the GPUs again after a new driver or layout.
    fn has_settled(&self, view: &View, record: &NodeRecord, draft: &mut Draft) -> bool {
        let has_lasted = |(_, pod): (_, &Pod)| draft.is_due(pod.created + self.rules.grace, self.engine.now);
        record.changed.is_none() && record.layout != CHANGING && view.driver.is_none_or(has_lasted)
    }

    fn marked(&self, view: &View) -> Option<(&'static str, String)> {
        let label = (self.rules.names.unhealthy_label)(view.node).filter(|_| view.works())?;
        Some((GPU_UNHEALTHY, format!("label {label} marks a GPU as unhealthy")))
    }

    fn shortfall(&self, view: &View, record: &NodeRecord) -> Option<(&'static str, String)> {
        let is_short = view.gpus() < record.gpus
            && self.setting(view, record).is_some_and(|now| now.0 == record.layout && now.1 == record.plugin);
        is_short.then(|| (GPU_MISSING, format!("it offers {} GPUs, and had {}", view.gpus(), record.gpus)))
    }

    /// A pod that keeps failing here, while the same works elsewhere. One that works nowhere is the
    /// fault of its image or settings.
    fn failing(&self, view: &View<'a>) -> Option<(&'a Pod, u32)> {
        // A driver's init container fails when the old module is in use, which is the rollout's to mend.
        let driver = view.driver.map(|(_, pod)| (pod, pod.restarts));
        let others = view.validator.map(|(_, pod)| pod).into_iter().chain(self.plugin(view));
        let mut pods = driver.into_iter().chain(others.map(|pod| (pod, pod.restarts + pod.init_restarts)));
        let working = || {
            let ready = self.engine.fleet.pods.iter().filter(|(_, pod)| pod.ready);
            ready.map(|(_, pod)| &*pod.origin).collect()
        };
        pods.find(|(pod, restarts)| {
            !pod.ready
                && *restarts >= RESTART_LIMIT
                && self.working.get_or_init(working).contains(&*pod.origin)
        })
    }

    /// A missing GPU or a failing pod, once it has outlasted the grace period.
    fn lasting(
        &self,
        view: &View<'a>,
        record: &mut NodeRecord,
        draft: &mut Draft,
    ) -> Option<(&'static str, String)> {
        let failing = self.failing(view);
        let sign =
            failing.map(|(pod, _)| (STACK_FAILING, pod.describe())).or_else(|| self.shortfall(view, record));
        let (earlier, now) = (record.suspicion.take(), self.engine.now);
        let (fault, sign) = sign?;
        let restarts = failing.map_or(0, |(_, restarts)| restarts);
        let earlier = earlier.filter(|earlier| earlier.fault == fault && earlier.restarts <= restarts);
        let suspicion = record.suspicion.insert(earlier.unwrap_or(Suspicion {
            fault: fault.into(),
            since: now,
            restarts,
        }));
        // Reboots count as restarts too, so a pod that is only slow to start may have many.
        let goes_on = failing.is_none() || restarts > suspicion.restarts;
        (draft.is_due(suspicion.since + self.rules.grace, now) && goes_on).then_some((fault, sign))
    }
}

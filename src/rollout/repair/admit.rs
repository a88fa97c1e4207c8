//! Which of the nodes that have a fault are taken out now.

use std::collections::BTreeMap;

use super::faults::Fault;
use super::state::RepairState;
use super::{Repairs, Ward, note_start};
use crate::api::status::{RepairStatus, RepairStep};
use crate::fleet::{Cordon, Key};
use crate::rollout::Pass;
use crate::rollout::budget::Budget;
use crate::rollout::view::View;
use crate::stack::Stack;
use crate::stack::repair::NodeRecord;

impl<'a> Ward<'_, 'a> {
    pub(super) fn admit(
        &self,
        sick: Vec<(View<'a>, NodeRecord, Fault<'a>)>,
        mut under_way: usize,
        status: &mut RepairStatus,
        repairs: &mut Repairs,
        pass: &mut Pass,
    ) {
        let mut budgets = BTreeMap::<&Key, Budget>::new();
        for (view, record, fault) in sick {
            let objection = self.objection(&view, &fault, under_way, status).or_else(|| {
                let owner = self.driver_stack(view.name);
                let budget = budgets.entry(owner.key).or_insert_with(|| self.budget(owner));
                let Budget { max_unavailable, down, .. } = *budget;
                let message = format!(
                    "upgrades and repairs may have {max_unavailable} nodes out of service, and {down} are"
                );
                (!budget.take_faulty_node(&view)).then_some((RepairStep::Waiting, message))
            });
            let (step, message) = objection.unwrap_or_else(|| {
                under_way += 1;
                status.in_repair += 1;
                self.start(&view, record.clone(), &fault, repairs, pass);
                (RepairStep::Draining, String::new())
            });
            status.waiting += u32::from(step == RepairStep::Waiting);
            status.need_person += u32::from(step == RepairStep::AwaitingApproval);
            let message = [fault.sign, message].join("; ").trim_end_matches("; ").to_owned();
            status.nodes.push(self.entry(&view, &fault.remedy.node_condition, step, message, &record));
        }
    }

    fn objection(
        &self,
        view: &View,
        fault: &Fault,
        under_way: usize,
        status: &RepairStatus,
    ) -> Option<(RepairStep, String)> {
        let (rules, resume) = (self.rules, self.rules.names.resume_label);
        // Somebody may be at work on it, and be the cause of the fault.
        let is_cordoned = view.node.cordon != Cordon::None;
        let taints = rules.taints(&fault.remedy.node_condition);
        let message = if let Some(taint) = taints.iter().find(|taint| view.has_taint(&taint.key)) {
            format!("it has the taint {} from somebody else", taint.key)
        } else if view.node.labels.is_true(rules.names.abort_label) {
            format!("it has the label {}", rules.names.abort_label)
        } else if status.breaker_open {
            "too many nodes have a fault at once".into()
        } else if (!rules.automatic || is_cordoned) && !view.node.labels.is_true(resume) {
            let why = if is_cordoned { "somebody has cordoned it; " } else { "" };
            return Some((
                RepairStep::AwaitingApproval,
                format!("{why}label it {resume}=true to start its repair"),
            ));
        } else if status.in_repair >= status.limit {
            format!("maxNodesInRepair allows {} nodes out", status.limit)
        } else if under_way >= rules.max_parallel {
            format!("maxParallelWorkflows allows {} repairs at once", rules.max_parallel)
        } else {
            return None;
        };
        Some((RepairStep::Waiting, message))
    }

    /// Unlike the rollout's, it is a share of all the stack's nodes, those with a driver of their own included.
    fn budget(&self, owner: &'a Stack<'a>) -> Budget {
        let members =
            owner.nodes.iter().filter(|(name, it)| !it.is_guest && self.driver_stack(name).key == owner.key);
        let views = members.filter_map(|(name, member)| {
            Some(View::new(self.engine, name, owner.fleet.nodes.get(name)?, *member))
        });
        Budget::new(&owner.upgrade, views.collect::<Vec<_>>().iter())
    }

    fn start(
        &self,
        view: &View,
        mut record: NodeRecord,
        fault: &Fault,
        repairs: &mut Repairs,
        pass: &mut Pass,
    ) {
        let (engine, names, policy) = (self.engine, self.rules.names, &fault.remedy.recovery_policy);
        let mut state = RepairState::new(self.rules, fault.remedy, view.node, engine.now);
        let recent = record.history.iter().filter(|run| {
            run.fault == fault.remedy.node_condition && run.started.0 + policy.window() > engine.now
        });
        let runs = recent.count();
        if runs >= policy.runs() && !fault.remedy.quarantine_only {
            state.failure =
                Some(format!("its fault is back after {runs} repairs within {:#}", policy.window()));
        }
        note_start(&mut record, &state, None);
        let advice = fault.remedy.notify_remediation_message.as_deref().unwrap_or_default();
        let message = format!("Taken out for repair: {}. {advice}", fault.sign);
        let mut patch = state.hold(view);
        record.store(names, view.node, &mut patch);
        patch.label(view.node, names.resume_label, None);
        let event = engine.repair_event("required", true, message.trim_end());
        repairs.writes.insert(view.name.clone(), (patch, vec![event]));
        repairs.taken.push(view.name.clone());
        pass.keep_survey(view.name);
    }
}

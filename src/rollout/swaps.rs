//! Paces the replacement of the drivers that nodes came with. There is nothing to go back to, so
//! it is no upgrade; but it takes a working node down as one does.

use std::collections::BTreeSet;

use super::report::{Obstacle, Severity};
use super::revisions::Revision;
use super::view::View;
use super::{Engine, Pass, Served};
use crate::stack::Upgrade;

pub struct Swaps<'a> {
    room: usize,
    /// The DaemonSets that some node has or is about to get.
    tried: BTreeSet<&'a str>,
}

impl<'a> Swaps<'a> {
    pub fn new(nodes: &[Served<'_, 'a>], max_unavailable: usize) -> Self {
        let mut swaps = Self { room: max_unavailable, tried: BTreeSet::new() };
        for Served { view, goal } in nodes {
            let is_next = is_fenced(view);
            swaps.room =
                swaps.room.saturating_sub((is_next || (view.pin.is_some() && view.is_down())).into());
            let landing = goal.and_then(|goal| goal.landing).filter(|_| is_next);
            swaps.tried.extend(view.pin.or(landing.map(Revision::name)));
        }
        swaps
    }

    /// Why the node keeps its own driver for now, idle or not.
    pub fn objection(
        &self,
        engine: &Engine,
        view: &View,
        to: &Revision,
        rules: &Upgrade,
        pass: &mut Pass,
    ) -> Option<Obstacle> {
        let is_proven = to.has_worked(&to.stored.identity.revision);
        let (severity, until) = if rules.paused {
            (Severity::Chosen, "the rollout is resumed".into())
        } else if let Some(opens) = rules.closed_until(engine.now) {
            pass.draft.is_due(opens, engine.now);
            (Severity::Chosen, format!("the maintenance window at {opens}"))
        } else if is_fenced(view) {
            return None;
        } else if !is_proven && rules.canary_nodes > 0 && self.tried.contains(to.name()) {
            (Severity::Expected, "the new one has worked on another node".into())
        } else if self.room == 0 {
            (Severity::Expected, "maxUnavailable has room".to_owned())
        } else {
            return None;
        };
        let message = format!("keeps the driver that it came with until {until}");
        Some(Obstacle::on(view, severity, "WaitingToInstall", message))
    }

    /// Keeps a place for a node that may be fenced in this pass.
    pub fn note(&mut self, view: &View, to: &'a Revision) {
        self.room = self.room.saturating_sub((!is_fenced(view)).into());
        self.tried.insert(to.name());
    }
}

fn is_fenced(view: &View) -> bool {
    view.pin.is_none() && view.has_taint(&view.names.fence_taint())
}

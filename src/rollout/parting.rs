//! What the rollout has on a node, for `cleanup` to undo when no operator runs any more.

use jiff::Timestamp;

use super::revisions::Revision;
use super::view::View;
use super::{Engine, RepairState};
use crate::fleet::{Controller, Fleet, Key, Kind, Name, Node, Survey, Workload};
use crate::stack::{DriverNames, Member, NodePatch, Upgrade};

pub struct Parting<'a> {
    pub names: &'static DriverNames,
    /// Has the DaemonSets, which tell our pods from users'.
    fleet: &'a Fleet,
    revisions: Vec<Revision<'a>>,
}

impl<'a> Parting<'a> {
    pub fn new(names: &'static DriverNames, fleet: &'a Fleet) -> Self {
        Self { names, fleet, revisions: Revision::all(fleet, names.vendor) }
    }

    /// A pod that uses a GPU, and whether all that do are on their way out, as operands are after an uninstall.
    pub fn first_user(&self, survey: &Survey) -> Option<(String, bool)> {
        let (engine, no_rules) = (self.engine(), Upgrade::default());
        let is_leaving = |pod: &Workload| match &pod.controller {
            Controller::DaemonSet(name)
                if self.fleet.objects.get(&Key::new(Kind::DaemonSet, &pod.namespace, name)).is_none() =>
            {
                true
            }
            _ => pod.gone_by.is_some(),
        };
        let users = survey.pods.iter().filter(|pod| engine.uses_gpu(pod, &no_rules));
        users.map(|pod| (pod.path(), is_leaving(pod))).min_by_key(|(_, is_leaving)| *is_leaving)
    }

    /// Keeps new work off a node that has a driver to lose.
    pub fn fence(&self, name: &Name, node: &Node) -> NodePatch {
        let view = View::new(&self.engine(), name, node, Member::default());
        if view.pin.is_some() { view.tainted(&self.names.fence_taint()) } else { NodePatch::default() }
    }

    /// Lifts our cordon and taints, and leaves the driver.
    pub fn hand_back(&self, name: &Name, node: &Node) -> NodePatch {
        let view = View::new(&self.engine(), name, node, Member::default());
        let mut patch = match RepairState::of(&view) {
            Some(repair) => repair.release(&view),
            None if view.state.is_some() => view.release(None),
            None => NodePatch::default(),
        };
        patch.retaint(node, |key| key == self.names.fence_taint(), &[]);
        patch
    }

    fn engine(&self) -> Engine<'_> {
        let (names, fleet) = (self.names, self.fleet);
        Engine { names, fleet, now: Timestamp::UNIX_EPOCH, revisions: &self.revisions, taken: &[] }
    }
}

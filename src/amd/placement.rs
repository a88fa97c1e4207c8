//! Decides which DeviceConfig runs each operand on each node, and writes that as node labels.

use std::collections::BTreeMap;

use super::operands::{COMPONENTS, device_plugin};
use super::{discovery, driver};
use crate::api::common::StringMap;
use crate::fleet::{Fleet, Key, Name, Node, digest};
use crate::stack::{Member, NodePatch, Problem, Stack, Wish, bounded_name};

/// One entry for each of [`COMPONENTS`].
type PerComponent<T> = [T; COMPONENTS.len()];

/// The nodes that one DeviceConfig asks for.
pub struct Claim {
    id: String,
    /// What stands for it in the vendor's label keys.
    stem: String,
    /// `None` while it is invalid: it then keeps what it has, and gets no more.
    selector: Option<StringMap>,
    /// `None` for an operand that is off.
    reaches: PerComponent<Option<Reach>>,
}

/// The nodes that one operand asks for.
pub struct Reach {
    /// Its own selector, in place of the DeviceConfig's.
    pub selector: Option<StringMap>,
    /// It could not be rendered, so it leaves no node.
    pub stuck: bool,
}

/// The label value that stands for a DeviceConfig. It survives a restore from backup, unlike a UID.
pub fn id(config: &Key) -> String {
    bounded_name(&config.name, &format!("-{}", &digest(&config.path())[..8]))
}

impl Claim {
    pub fn new(config: &Key, selector: StringMap, reaches: PerComponent<Option<Reach>>) -> Self {
        Self { selector: Some(selector), reaches, ..Self::frozen(config) }
    }

    pub fn frozen(config: &Key) -> Self {
        Self {
            id: id(config),
            stem: driver::labels::stem(config),
            selector: None,
            reaches: Default::default(),
        }
    }

    /// The selector in force for an operand that is on.
    fn selector_of(&self, component: usize) -> Option<&StringMap> {
        self.reaches[component].as_ref()?.selector.as_ref().or(self.selector.as_ref())
    }

    fn wants(&self, component: usize, node: &Node, label: Option<&str>) -> bool {
        let stuck = self.reaches[component].as_ref().is_some_and(|reach| reach.stuck);
        (stuck && label == Some(&self.id))
            || self.selector_of(component).is_some_and(|selector| discovery::selects(selector, node))
    }
}

/// Fills in each stack's nodes. Claims and stacks go together by index, oldest first.
/// A node is left on [`Wish::Hold`] in the one stack that decides on its driver.
pub fn place(fleet: &Fleet, claims: &[Claim], stacks: &mut [Stack]) -> BTreeMap<Name, NodePatch> {
    let mut patches = BTreeMap::new();
    for (name, node) in fleet.nodes.iter() {
        let labels = std::array::from_fn(|at| node.labels.get(COMPONENTS[at].node_label));
        let award = Award::decide(claims, node, &labels);
        for index in award.keeper.iter().chain(award.runners.iter().flatten()) {
            let driver = if award.keeper == Some(*index) { Wish::Hold } else { Wish::None };
            let validated = offering_gpus().any(|at| award.runners[at] == Some(*index));
            let member =
                Member { driver, validated, is_guest: award.keeper != Some(*index), ..Member::default() };
            stacks[*index].nodes.insert(name.clone(), member);
        }
        for (loser, winner, what) in &award.refusals {
            let message = format!("{} {what}", stacks[*winner].key);
            stacks[*loser].report(Problem::on_node("NodeConflict", name, message));
        }
        let patch = award.patch(claims, node, &labels);
        if !patch.is_empty() {
            patches.insert(name.clone(), patch);
        }
    }
    patches
}

/// The positions of the operands that would hand out the same GPUs.
fn offering_gpus() -> impl Iterator<Item = usize> {
    (0..COMPONENTS.len()).filter(|at| COMPONENTS[*at].offers_gpus)
}

/// Who gets what on one node, as indices of claims.
#[derive(Default)]
struct Award {
    keeper: Option<usize>,
    runners: PerComponent<Option<usize>>,
    /// Who was turned away, in whose favour, and why.
    refusals: Vec<(usize, usize, String)>,
}

impl Award {
    fn decide(claims: &[Claim], node: &Node, labels: &PerComponent<Option<&str>>) -> Self {
        let frozen = |id: &str| claims.iter().position(|claim| claim.selector.is_none() && claim.id == id);
        let selecting = |index: &usize| {
            claims[*index].selector.as_ref().is_some_and(|selector| discovery::selects(selector, node))
        };
        let mut award = Self { runners: labels.map(|label| label.and_then(frozen)), ..Self::default() };
        // A frozen DeviceConfig's selector is unknown. Its plugin, labeller and driver have no other, so they show it.
        let by_driver = || {
            claims.iter().position(|claim| {
                claim.selector.is_none() && driver::labels::stem_on(node) == Some(&claim.stem)
            })
        };
        let mut runners = COMPONENTS.iter().zip(award.runners);
        let by_plugin =
            runners.find_map(|(it, runner)| runner.filter(|_| it.field == device_plugin::COMPONENT.field));
        let frozen_keeper = by_plugin.or_else(by_driver);
        award.keeper = frozen_keeper.or_else(|| (0..claims.len()).find(selecting));

        if let Some(keeper) = award.keeper {
            award.grant(keeper, &claims[keeper], node, labels);
        }
        for (index, claim) in claims.iter().enumerate() {
            match award.keeper {
                Some(keeper) if keeper == index => {}
                Some(keeper) if selecting(&index) => {
                    award.refusals.push((index, keeper, "selects it too, and keeps it".into()));
                }
                // An operand with a selector of its own may reach beyond its DeviceConfig's nodes.
                _ => award.grant(index, claim, node, labels),
            }
        }
        award
    }

    fn grant(&mut self, index: usize, claim: &Claim, node: &Node, labels: &PerComponent<Option<&str>>) {
        for component in (0..COMPONENTS.len()).filter(|at| claim.wants(*at, node, labels[*at])) {
            let rivals = offering_gpus().filter(|_| COMPONENTS[component].offers_gpus);
            match [component].into_iter().chain(rivals).find_map(|at| Some((self.runners[at]?, at))) {
                None => self.runners[component] = Some(index),
                Some((winner, at)) => {
                    let (theirs, ours) = (COMPONENTS[at].name, COMPONENTS[component].name);
                    let why = format!("runs its {theirs} there, so this one's {ours} cannot run");
                    self.refusals.push((index, winner, why));
                }
            }
        }
    }

    fn patch(&self, claims: &[Claim], node: &Node, labels: &PerComponent<Option<&str>>) -> NodePatch {
        let mut patch = NodePatch::default();
        for ((component, runner), label) in COMPONENTS.iter().zip(self.runners).zip(labels) {
            patch.label(node, component.node_label, runner.map(|index| claims[index].id.as_str()));
            if label.is_some() && runner.is_none() {
                for (key, _) in node.labels.iter().filter(|(key, _)| (component.writes_label)(key)) {
                    patch.label(node, key.to_owned(), None);
                }
            }
        }
        if self.runners.iter().flatten().all(|index| claims[*index].selector.is_some()) {
            let operands = (self.runners.iter().enumerate())
                .filter_map(|(component, runner)| claims[(*runner)?].selector_of(component));
            let keeper = self.keeper.and_then(|index| claims[index].selector.as_ref());
            // A stuck operand may be here although its selector does not match.
            let matching = operands.chain(keeper).filter(|selector| discovery::selects(selector, node));
            patch.annotation(node, discovery::REMEMBERED, discovery::to_remember(matching).as_deref());
        }
        patch
    }
}

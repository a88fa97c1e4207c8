//! What would become of a vendor's live install.

use std::collections::BTreeMap;

use crate::action::{Action, Draft};
use crate::cli::manifest::{Finding, Level};
use crate::cli::snapshot::Snapshot;
use crate::fleet::{Key, Kind};
use crate::rollout::{Adoption, adopt};
use crate::stack::from_json;

/// Moves the snapshot on to when the vendors' operators have stopped and their drivers are adopted.
pub fn assume(snapshot: &mut Snapshot) -> Vec<Finding> {
    let leases = snapshot.fleet.objects.iter().filter(|(key, _)| key.kind == Kind::Lease);
    for key in leases.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
        snapshot.fleet.objects.amend(&key, |lease| lease.held_until = None);
    }
    let mut adopted = Vec::new();
    while let Some(Action::Patch { key, patch }) = next_write(snapshot) {
        let written: BTreeMap<String, Option<String>> = from_json(&patch["metadata"]["annotations"]);
        snapshot.fleet.objects.amend(&key, |object| {
            object.annotations.extend(written.into_iter().filter_map(|(key, value)| Some((key, value?))));
        });
        adopted.push(key);
    }
    adopted.iter().filter_map(|key| verdict(snapshot, key)).collect()
}

fn next_write(snapshot: &Snapshot) -> Option<Action> {
    let mut draft = Draft::default();
    for (install, mut all) in snapshot.stacks() {
        all.stacks.iter_mut().for_each(|stack| adopt(&install.vendor.driver, stack, &mut draft));
    }
    Some(draft.actions.pop()?.1)
}

fn verdict(snapshot: &Snapshot, key: &Key) -> Option<Finding> {
    Some(match Adoption::of(snapshot.fleet.objects.get(key)?)?.difference {
        None => {
            Finding::new(Level::Note, format!("{key} would be taken over, and none of its pods restarted"))
        }
        Some((difference, _)) => Finding::new(
            Level::Warning,
            format!("{key} would be taken over with the rollout paused, as {difference}"),
        ),
    })
}

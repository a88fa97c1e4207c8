//! The other namespaces in which drivers run. A driver outlasts its policy, so they are noted on the
//! operator's own Namespace: unwatched, a driver would look gone, and its pin would be removed.

use std::collections::BTreeSet;

use serde_json::json;

use crate::action::Action;
use crate::fleet::{Fleet, Key, Kind, Node};
use crate::stack::{DriverIdentity, Site, Vendor};

pub const ANNOTATION: &str = "gpu-operator.dev/driver-namespaces";

/// Those that are seen to hold a driver, and those that are noted.
pub fn namespaces<'a>(fleet: &'a Fleet, home: &str) -> impl Iterator<Item = &'a str> {
    with_drivers(fleet).chain(noted(fleet, home).into_iter().flat_map(|list| list.split(',')))
}

pub(super) fn record(vendors: &[&Vendor], Site { fleet, namespace: home, .. }: Site) -> Option<Action> {
    let key = Key::new(Kind::Namespace, "", home);
    fleet.objects.get(&key)?;
    let unreadable = fleet.denied(Kind::DaemonSet).filter(|denied| {
        namespaces(fleet, home).any(|noted| noted == *denied) && has_stray_pin(vendors, fleet)
    });
    let others =
        BTreeSet::from_iter(with_drivers(fleet).chain(unreadable).filter(|namespace| *namespace != home));
    let list = Some(Vec::from_iter(others).join(",")).filter(|list| !list.is_empty());
    (list.as_deref() != noted(fleet, home))
        .then(|| Action::Patch { key, patch: json!({"metadata": {"annotations": {ANNOTATION: list}}}) })
}

/// Whether some node is pinned to a DaemonSet that we do not see.
fn has_stray_pin(vendors: &[&Vendor], fleet: &Fleet) -> bool {
    let seen = fleet.objects.iter().filter(|(key, _)| key.kind == Kind::DaemonSet);
    let seen = BTreeSet::from_iter(seen.map(|(key, _)| key.name.as_str()));
    let is_stray = |node: &Node| {
        vendors
            .iter()
            .any(|vendor| node.labels.get(vendor.driver.pin_label).is_some_and(|pin| !seen.contains(pin)))
    };
    fleet.nodes.iter().any(|(_, node)| is_stray(node))
}

fn with_drivers(fleet: &Fleet) -> impl Iterator<Item = &str> {
    let drivers = fleet.objects.iter().filter(|(_, object)| DriverIdentity::is_on(object));
    drivers.map(|(key, _)| key.namespace.as_str())
}

fn noted<'a>(fleet: &'a Fleet, home: &str) -> Option<&'a str> {
    fleet.objects.get(&Key::new(Kind::Namespace, "", home))?.annotation(ANNOTATION)
}

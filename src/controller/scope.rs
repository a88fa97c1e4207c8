//! What a fleet is made of: which kinds, in which namespaces.

use std::collections::BTreeSet;

use crate::fleet::{Fleet, Kind};
use crate::plan::{NAMESPACED_KINDS, elsewhere};
use crate::stack::Vendor;

/// A kind and a namespace, which is empty for the whole cluster.
pub type Scope = (Kind, String);

/// What an operator in `namespace` must see. The set grows with what `fleet` already shows.
pub fn scopes(vendors: &[&Vendor], namespace: &str, fleet: &Fleet) -> BTreeSet<Scope> {
    let cluster =
        vendors.iter().flat_map(|vendor| vendor.cluster_kinds).chain(&[Kind::Node, Kind::Namespace]);
    let namespaces = fleet.policies.iter().map(|(key, _)| key.namespace.as_str()).chain([namespace]);
    let namespaces = BTreeSet::from_iter(namespaces.chain(elsewhere::namespaces(fleet, namespace)));
    let namespaced = (namespaces.into_iter().filter(|namespace| !namespace.is_empty()))
        .flat_map(|namespace| NAMESPACED_KINDS.map(|kind| (kind, namespace.to_owned())));
    // A ClusterVersion shows that OpenShift's other kinds are worth watching.
    let cluster = cluster.filter_map(|kind| match kind.openshift_object() {
        Some(_) if *kind != Kind::ClusterVersion && !fleet.is_openshift() => None,
        object => Some((*kind, object.unwrap_or_default().0.to_owned())),
    });
    let configs = fleet.policies.iter().filter(|(key, _)| key.kind == Kind::DeviceConfig);
    let histories = configs.map(|(key, _)| (Kind::RemediationWorkflowStatus, key.namespace.clone()));
    cluster.chain(namespaced).chain(histories).collect()
}

/// Leaves out the objects of a kind that an operator in `namespace` has no use for.
pub fn field_selector(kind: Kind, namespace: &str) -> Option<String> {
    match kind {
        _ if let Some((_, name)) = kind.openshift_object() => Some(format!("metadata.name={name}")),
        Kind::Lease => Some(format!("metadata.name!={}", super::lease::NAME)),
        Kind::Event => Some("reason=FailedCreate,involvedObject.kind=DaemonSet".into()),
        Kind::Secret => Some("type!=helm.sh/release.v1".into()),
        Kind::Namespace => Some(format!("metadata.name={namespace}")),
        _ => None,
    }
}

//! The record of a DaemonSet, Service, ConfigMap or other object that we make or mount.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ObjectReference;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::openshift::{self, OpenShiftFacts};
use super::pod::shortened;
use super::table::{Derived, Owner};
use super::template::Template;
use super::{Meta, Seen, digest};
use crate::api::mapping::{self, Remedy};

pub const FIELD_MANAGER: &str = "gpu-operator";
/// Annotation on every object that we make: a hash of what was last applied.
pub const APPLIED: &str = "gpu-operator.dev/applied";
/// AMD's annotation on a mapping's ConfigMap: the image that it came from.
pub const MAPPING_IMAGE: &str = "operator.amd.com/configmap-source-image";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    pub uid: String,
    pub deleting: bool,
    pub labels: BTreeMap<String, String>,
    /// Only those under `gpu-operator.dev/`, and [`MAPPING_IMAGE`].
    pub annotations: BTreeMap<String, String>,
    pub owners: Vec<Owner>,
    /// The fields that our last apply still owns, as the API server's FieldsV1 text.
    pub owned_fields: String,
    /// Somebody has added to the spec with kubectl.
    pub hand_edited: bool,
    /// A ConfigMap's or Secret's keys, sorted.
    pub keys: Vec<String>,
    /// A hash of a ConfigMap's or Secret's contents, which are not kept.
    pub digest: String,
    /// The one value that is read: a ConfigMap's mapping from faults to repairs.
    pub mapping: Option<Result<Vec<Remedy>, String>>,
    pub pods: Template,
    /// Whether it differs from the body that [`APPLIED`] is the hash of.
    pub drifted: Derived<bool>,
    /// When a Lease runs out, if it has a holder.
    pub held_until: Option<Timestamp>,
    pub openshift: OpenShiftFacts,
    pub report: Option<Box<Report>>,
}

/// What an Event says.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// The UID of the object that it is about.
    pub about: String,
    pub message: String,
}

impl Object {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    pub fn is_ours(&self) -> bool {
        self.annotations.contains_key(APPLIED)
    }

    pub fn is_owned_by(&self, uid: &str) -> bool {
        self.owners.iter().any(|owner| owner.uid == uid)
    }
}

/// One entry of an object's managed fields.
#[derive(Deserialize)]
pub struct Manager {
    #[serde(default)]
    manager: String,
    #[serde(default)]
    operation: String,
    #[serde(rename = "fieldsV1")]
    fields: Option<Box<RawValue>>,
}

impl Manager {
    pub fn is_our_apply(&self) -> bool {
        self.manager == FIELD_MANAGER && self.operation == "Apply"
    }

    /// Whether it records a person's change to the spec. `kubectl rollout restart` is not one to undo:
    /// that would restart the pods a second time.
    pub fn is_hand_edit(&self) -> bool {
        self.manager.starts_with("kubectl")
            && self.manager != "kubectl-rollout"
            && serde_json::from_str(self.fields()).is_ok_and(|fields: Value| fields["f:spec"].is_object())
    }

    fn fields(&self) -> &str {
        self.fields.as_deref().map_or("", RawValue::get)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Raw {
    metadata: Meta<Manager>,
    #[serde(default)]
    spec: RawSpec,
    #[serde(default)]
    status: openshift::RawStatus,
    #[serde(default)]
    data: BTreeMap<String, String>,
    #[serde(default)]
    binary_data: BTreeMap<String, String>,
    involved_object: Option<ObjectReference>,
    #[serde(default)]
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawSpec {
    holder_identity: String,
    renew_time: Option<Timestamp>,
    lease_duration_seconds: i32,
    selector: Option<Box<RawValue>>,
    template: Option<Box<RawValue>>,
    #[serde(flatten)]
    openshift: openshift::RawSpec,
}

impl<'de> Deserialize<'de> for Seen<Object> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Raw {
            mut metadata,
            spec:
                RawSpec { holder_identity, renew_time, lease_duration_seconds, selector, template, openshift },
            status,
            mut data,
            binary_data,
            involved_object,
            message,
        } = Raw::deserialize(deserializer)?;
        data.extend(binary_data);
        metadata.annotations.retain(|key, _| key.starts_with("gpu-operator.dev/") || key == MAPPING_IMAGE);
        let managers = &metadata.managed_fields;
        let our_apply = managers.iter().find(|entry| entry.is_our_apply());
        let object = Object {
            uid: metadata.uid.clone(),
            deleting: metadata.deletion_timestamp.is_some(),
            labels: metadata.labels.to_map(),
            annotations: metadata.annotations.clone(),
            owners: metadata.owner_references.clone(),
            owned_fields: our_apply.map_or("", Manager::fields).to_owned(),
            hand_edited: managers.iter().any(Manager::is_hand_edit),
            openshift: OpenShiftFacts::new(openshift, status),
            held_until: renew_time.filter(|_| !holder_identity.is_empty()).and_then(|renewed| {
                renewed.checked_add(SignedDuration::from_secs(lease_duration_seconds.into())).ok()
            }),
            report: (involved_object.and_then(|object| object.uid))
                .map(|about| Box::new(Report { about, message: shortened(&message).into() })),
            digest: digest(&data),
            mapping: data.get(mapping::KEY).map(|text| mapping::parse(text)),
            keys: data.into_keys().collect(),
            pods: Template::new(selector, template),
            drifted: Derived::default(),
        };
        Ok(metadata.seen(object))
    }
}

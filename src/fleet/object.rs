//! The record of a DaemonSet, Service, ConfigMap or other object that we make or mount.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ObjectReference, Toleration};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::openshift::{self, OpenShiftFacts};
use super::pod::shortened;
use super::table::Owner;
use super::{Kind, Meta, Seen, TEMPLATE, digest};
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
    pub pods: PodTemplate,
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

/// What a rollout needs to know of a DaemonSet's pods.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodTemplate {
    pub labels: BTreeMap<String, String>,
    pub node_selector: BTreeMap<String, String>,
    pub tolerations: Vec<Toleration>,
    pub mounts: Vec<(Kind, String)>,
    /// Its selector and template as JSON, unless it is an operand of ours. A driver is made again from this.
    pub spec: String,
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

/// Whether a managed-fields entry records a person's change to the spec. `kubectl rollout restart`
/// is not one to undo: that would restart the pods a second time.
pub fn is_hand_edit(entry: &Value) -> bool {
    let manager = entry["manager"].as_str().unwrap_or_default();
    manager.starts_with("kubectl") && manager != "kubectl-rollout" && entry["fieldsV1"]["f:spec"].is_object()
}

/// The name of each ConfigMap and Secret that a pod spec mounts or takes variables from.
pub fn mounted_sources(pod_spec: &mut Value) -> Vec<(Kind, &mut String)> {
    fn walk<'a>(value: &'a mut Value, parent: &str, found: &mut Vec<(Kind, &'a mut String)>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| walk(item, parent, found)),
            Value::Object(fields) => {
                for (field, value) in fields {
                    match (parent, field.as_str(), value) {
                        ("configMap" | "configMapRef" | "configMapKeyRef", "name", Value::String(name)) => {
                            found.push((Kind::ConfigMap, name));
                        }
                        (
                            "secret" | "secretRef" | "secretKeyRef",
                            "name" | "secretName",
                            Value::String(name),
                        ) => {
                            found.push((Kind::Secret, name));
                        }
                        (_, field, value) => walk(value, field, found),
                    }
                }
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    walk(pod_spec, "", &mut found);
    found
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Raw {
    metadata: Meta<Value>,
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
    selector: Value,
    template: Value,
    #[serde(flatten)]
    openshift: openshift::RawSpec,
}

impl<'de> Deserialize<'de> for Seen<Object> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Raw {
            mut metadata,
            spec:
                RawSpec { holder_identity, renew_time, lease_duration_seconds, selector, mut template, openshift },
            status,
            mut data,
            binary_data,
            involved_object,
            message,
        } = Raw::deserialize(deserializer)?;
        data.extend(binary_data);
        metadata.annotations.retain(|key, _| key.starts_with("gpu-operator.dev/") || key == MAPPING_IMAGE);
        let managers = &metadata.managed_fields;
        let our_apply =
            managers.iter().find(|entry| entry["manager"] == FIELD_MANAGER && entry["operation"] == "Apply");
        let object = Object {
            uid: metadata.uid.clone(),
            deleting: metadata.deletion_timestamp.is_some(),
            labels: metadata.labels.clone(),
            annotations: metadata.annotations.clone(),
            owners: metadata.owner_references.clone(),
            owned_fields: our_apply.map(|entry| entry["fieldsV1"].to_string()).unwrap_or_default(),
            hand_edited: managers.iter().any(is_hand_edit),
            openshift: OpenShiftFacts::new(openshift, status),
            held_until: renew_time.filter(|_| !holder_identity.is_empty()).and_then(|renewed| {
                renewed.checked_add(SignedDuration::from_secs(lease_duration_seconds.into())).ok()
            }),
            report: (involved_object.and_then(|object| object.uid))
                .map(|about| Box::new(Report { about, message: shortened(&message).into() })),
            digest: digest(&data),
            mapping: data.get(mapping::KEY).map(|text| mapping::parse(text)),
            keys: data.into_keys().collect(),
            pods: PodTemplate {
                spec: match template["metadata"]["annotations"][TEMPLATE] {
                    Value::Null if template.is_object() => {
                        json!({"selector": selector, "template": template}).to_string()
                    }
                    _ => String::new(),
                },
                labels: Deserialize::deserialize(&template["metadata"]["labels"]).unwrap_or_default(),
                node_selector: Deserialize::deserialize(&template["spec"]["nodeSelector"])
                    .unwrap_or_default(),
                tolerations: Deserialize::deserialize(&template["spec"]["tolerations"]).unwrap_or_default(),
                mounts: mounted_sources(&mut template)
                    .into_iter()
                    .map(|(kind, name)| (kind, name.clone()))
                    .collect(),
            },
        };
        Ok(metadata.seen(object))
    }
}

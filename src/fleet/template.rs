//! A DaemonSet's pod template.

use std::collections::BTreeMap;
use std::ops::Deref;

use k8s_openapi::api::core::v1::Toleration;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::table::Derived;
use super::{Kind, TEMPLATE};

/// Kept as text until it is needed, since a DaemonSet arrives whole each time that one of its pods changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    selector: Box<str>,
    template: Box<str>,
    read: Derived<PodTemplate>,
}

/// What a rollout needs to know of a DaemonSet's pods.
#[derive(Clone, Debug)]
pub struct PodTemplate {
    pub labels: BTreeMap<String, String>,
    pub node_selector: BTreeMap<String, String>,
    pub tolerations: Vec<Toleration>,
    pub mounts: Vec<(Kind, String)>,
    /// Its selector and template as JSON, unless it is an operand of ours. A driver is made again from this.
    pub spec: String,
}

impl Template {
    pub(super) fn new(selector: Option<Box<RawValue>>, template: Option<Box<RawValue>>) -> Self {
        let [selector, template] = [selector, template].map(|raw| raw.map(Box::from).unwrap_or_default());
        Self { selector, template, read: Derived::default() }
    }

    fn read(&self) -> PodTemplate {
        let [selector, mut template]: [Value; 2] =
            [&self.selector, &self.template].map(|text| serde_json::from_str(text).unwrap_or_default());
        PodTemplate {
            spec: match template["metadata"]["annotations"][TEMPLATE] {
                Value::Null if template.is_object() => {
                    json!({"selector": selector, "template": template}).to_string()
                }
                _ => String::new(),
            },
            labels: Deserialize::deserialize(&template["metadata"]["labels"]).unwrap_or_default(),
            node_selector: Deserialize::deserialize(&template["spec"]["nodeSelector"]).unwrap_or_default(),
            tolerations: Deserialize::deserialize(&template["spec"]["tolerations"]).unwrap_or_default(),
            mounts: mounted_sources(&mut template)
                .into_iter()
                .map(|(kind, name)| (kind, name.clone()))
                .collect(),
        }
    }
}

impl Deref for Template {
    type Target = PodTemplate;

    fn deref(&self) -> &PodTemplate {
        self.read.get_or_init(|| self.read())
    }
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

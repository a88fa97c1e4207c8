//! Objects as JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::fleet::Key;

pub fn identify(key: &Key, body: &mut Value) {
    body["apiVersion"] = json!(key.kind.api_version());
    body["kind"] = json!(key.kind.name());
    body["metadata"]["name"] = json!(key.name);
    if !key.namespace.is_empty() {
        body["metadata"]["namespace"] = json!(key.namespace);
    }
}

/// Appends to a JSON list that may not exist yet.
pub fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}

pub fn to_json(value: impl Serialize) -> Value {
    serde_json::to_value(value).expect("Kubernetes types serialise")
}

pub fn from_json<T: DeserializeOwned + Default>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_default()
}

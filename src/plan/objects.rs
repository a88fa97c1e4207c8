//! Compares the objects that a stack wants with those that exist.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::action::{Action, Draft};
use crate::fleet::{APPLIED, Key, Kind, Object, digest};
use crate::stack::{DriverIdentity, Problem, Stack};

/// An operand that the vendor's operator made is taken over only once nodes `are_labelled` for
/// our selectors, or all of its pods would stop at once.
pub fn converge(stack: &mut Stack, drivers: Vec<(Key, Value)>, are_labelled: bool, draft: &mut Draft) {
    let mut wanted: BTreeMap<Key, Value> = std::mem::take(&mut stack.objects);
    wanted.extend(drivers);
    if !stack.incomplete() {
        for (key, object) in stack.fleet.objects.iter() {
            // Drivers go by the rollout's rules.
            let is_driver = DriverIdentity::is_on(object);
            let is_ours = object.is_ours() && object.is_owned_by(&stack.policy.uid);
            if is_ours && !is_driver && !object.deleting && !wanted.contains_key(key) {
                draft.push(Action::Delete { key: key.clone(), uid: object.uid.clone() });
            }
        }
    }
    for (key, mut body) in wanted {
        let hash = digest(&body);
        let existing = stack.fleet.objects.get(&key);
        let is_driver = !body["metadata"]["annotations"][DriverIdentity::ANNOTATION].is_null();
        // The history that AMD's operator kept has no owner, and is replaced.
        let is_foreign = key.kind != Kind::RemediationWorkflowStatus
            && existing.is_some_and(|object| !object.is_ours() && object.owned_fields.is_empty());
        match existing {
            Some(object) if object.deleting => {}
            // Distributions such as k3s ship one with the same name and handler.
            Some(object) if !object.is_ours() && key.kind == Kind::RuntimeClass => {}
            Some(object) if is_foreign && (is_driver || !object.is_owned_by(&stack.policy.uid)) => {
                let message = format!(
                    "{key} was not made by this operator and is left alone; delete it to have it replaced"
                );
                stack.report(Problem::new("ForeignObject", message));
            }
            Some(_) if is_foreign && !are_labelled => {}
            Some(object)
                if object.annotation(APPLIED) == Some(&hash)
                    && !object.drifted.get_or_init(|| has_drifted(object, &body)) => {}
            _ => {
                body["metadata"]["annotations"][APPLIED] = json!(hash);
                draft.push(Action::Apply {
                    key,
                    body,
                    reclaim: is_foreign || existing.is_some_and(|object| object.hand_edited),
                });
            }
        }
    }
}

pub fn label_namespace(stack: &Stack, draft: &mut Draft) {
    let key = Key::new(Kind::Namespace, "", stack.namespace);
    let Some(namespace) = stack.fleet.objects.get(&key) else { return };
    if stack.namespace_labels.iter().any(|(label, value)| namespace.labels.get(label) != Some(value)) {
        draft.push(Action::Patch { key, patch: json!({"metadata": {"labels": stack.namespace_labels}}) });
    }
}

/// Whoever changes or removes a field takes it out of our managed fields. Comparing those, rather
/// than values, is immune to the API server's defaults and to its rewriting of quantities.
fn has_drifted(object: &Object, body: &Value) -> bool {
    let owned: Value = serde_json::from_str(&object.owned_fields).unwrap_or_default();
    let metadata = ["labels", "annotations"]
        .map(|field| (&owned["f:metadata"][format!("f:{field}")], &body["metadata"][field]));
    let sections = body
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(field, _)| !["apiVersion", "kind", "metadata"].contains(&field.as_str()));
    let mut owners = body["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    object.hand_edited
        || !owners.all(|owner| object.is_owned_by(owner["uid"].as_str().unwrap_or_default()))
        || !sections
            .map(|(field, value)| (&owned[format!("f:{field}")], value))
            .chain(metadata)
            .all(|(owned, value)| covers(owned, value))
}

/// Whether a FieldsV1 tree holds every field of `value`.
fn covers(owned: &Value, value: &Value) -> bool {
    let Some(children) = owned.as_object() else {
        return value.is_null()
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(Map::is_empty);
    };
    match value {
        // An atomic value is owned whole.
        _ if children.is_empty() => true,
        Value::Object(fields) => {
            fields.iter().all(|(field, value)| covers(&owned[format!("f:{field}")], value))
        }
        Value::Array(items) => {
            let entries: Vec<(Value, &Value)> = children
                .iter()
                .filter_map(|(id, owned)| Some((serde_json::from_str(id.get(2..)?).ok()?, owned)))
                .collect();
            items
                .iter()
                .all(|item| entries.iter().any(|(id, owned)| identifies(id, item) && covers(owned, item)))
        }
        _ => true,
    }
}

/// An entry's key may hold a field that the API server filled in, such as a port's protocol.
fn identifies(id: &Value, item: &Value) -> bool {
    match id.as_object() {
        Some(keys) => keys.iter().all(|(key, value)| item.get(key).is_none_or(|own| own == value)),
        None => id == item,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_that_we_no_longer_own_is_drift() {
        let value =
            json!({"selector": {"app": "x"}, "containers": [{"name": "a", "image": "i"}, {"name": "b"}]});
        let owned = |first: Value, second: &str| json!({"f:selector": {}, "f:containers": {r#"k:{"name":"a"}"#: first, second: {".": {}, "f:name": {}}}});
        let whole = json!({".": {}, "f:name": {}, "f:image": {}});
        assert!(covers(&owned(whole.clone(), r#"k:{"name":"b"}"#), &value));
        assert!(!covers(&owned(whole, r#"k:{"name":"c"}"#), &value));
        assert!(!covers(&owned(json!({".": {}, "f:name": {}}), r#"k:{"name":"b"}"#), &value));
    }
}

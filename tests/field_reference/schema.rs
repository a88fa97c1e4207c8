//! Reads one field of an OpenAPI schema, for a page in Markdown.

use serde_json::Value;

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// What a list or a map holds, or else the field itself.
pub fn element(field: &Value) -> &Value {
    field.get("items").or(field.get("additionalProperties")).map_or(field, element)
}

/// The path from a field to its [`element`].
pub fn steps_in(field: &Value) -> String {
    match (field.get("items"), field.get("additionalProperties")) {
        (Some(item), _) => format!("[]{}", steps_in(item)),
        (_, Some(value)) => format!(".*{}", steps_in(value)),
        _ => String::new(),
    }
}

/// The same for two fields that hold the same.
pub fn shape(field: &Value) -> String {
    element(field)["properties"].to_string()
}

pub fn fields(field: &Value) -> impl Iterator<Item = (&String, &Value)> {
    element(field)["properties"].as_object().into_iter().flatten()
}

/// Where `kubectl explain` has a field whose type is Kubernetes' own. Its members' descriptions point there.
pub fn kubernetes_type(field: &Value) -> Option<&str> {
    let (_, member) = fields(field).next()?;
    let path = text(&member["description"]).strip_prefix("As in Kubernetes: see `kubectl explain ")?;
    Some(path.split_once('`')?.0.rsplit_once('.')?.0)
}

pub fn description(field: &Value) -> String {
    let line = text(&field["description"]).replace('\n', " ");
    // Outside code, Markdown would take `<name>` for HTML.
    let escape =
        |(index, part): (usize, &str)| if index % 2 == 0 { part.replace('<', "\\<") } else { part.into() };
    line.split('`').enumerate().map(escape).collect::<Vec<_>>().join("`")
}

pub fn type_of(field: &Value) -> String {
    if let Some(words) = field["enum"].as_array() {
        let show = |word| if word == "" { "`\"\"`".into() } else { format!("`{}`", text(word)) };
        return words.iter().map(show).collect::<Vec<_>>().join(", ");
    }
    let names: Vec<_> = fields(field).map(|(name, _)| name).collect();
    match (text(&field["type"]), field.get("additionalProperties"), &names[..]) {
        ("array", ..) => format!("list of {}", type_of(&field["items"])),
        ("object", Some(value), _) => format!("map of {}", type_of(value)),
        ("object", None, [name]) => format!("`{{{name}}}`"),
        ("integer", ..) => integer(field),
        _ if field["x-kubernetes-int-or-string"] == true => "integer or string".into(),
        (other, ..) => other.into(),
    }
}

/// The limits of 32 bits are not worth a reader's time.
fn integer(field: &Value) -> String {
    let limit = |key: &str| field[key].as_f64().filter(|limit| limit.abs() < i32::MAX.into());
    match (limit("minimum"), limit("maximum")) {
        (Some(least), Some(most)) => format!("integer, {least} to {most}"),
        (Some(least), None) => format!("integer from {least}"),
        (None, Some(most)) => format!("integer up to {most}"),
        (None, None) => "integer".into(),
    }
}

//! Keeps secrets out of a report. Nobody can tell which variable or argument holds one, so all go.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

const MARK: &str = "REDACTED";
/// Hiding shorter texts wherever they occur would garble the rest.
const SHORTEST: usize = 6;
/// Other annotations can hold a copy of the whole object.
const KEPT_ANNOTATIONS: [&str; 4] =
    ["gpu-operator.dev/", "nvidia.com/", "operator.amd.com/", "nfd.node.kubernetes.io/"];
const SENSITIVE: [&str; 7] = ["PASS", "TOKEN", "SECRET", "KEY", "CRED", "AUTH", "LICEN"];

#[derive(Default)]
pub struct Redactor {
    /// Values to hide in messages and logs too.
    known: BTreeSet<String>,
}

impl Redactor {
    /// `is_users` marks an object whose every variable and argument a user wrote.
    pub fn object(&mut self, object: &mut Value, is_users: bool) {
        self.walk(object, "", is_users);
    }

    fn walk(&mut self, value: &mut Value, field: &str, is_users: bool) {
        match (field, value) {
            ("annotations", Value::Object(annotations)) => {
                let others = annotations
                    .iter_mut()
                    .filter(|(key, _)| !KEPT_ANNOTATIONS.iter().any(|it| key.starts_with(it)));
                others.for_each(|(_, value)| *value = MARK.into());
            }
            ("args" | "command", Value::Array(words)) => {
                words.iter_mut().for_each(|word| self.word(word, is_users))
            }
            (_, Value::Array(items)) => items.iter_mut().for_each(|item| self.walk(item, field, is_users)),
            (_, Value::Object(fields)) => {
                fields.remove("managedFields");
                let name = fields.get("name").and_then(Value::as_str).map(str::to_uppercase);
                for (key, value) in fields {
                    match &name {
                        // An environment variable, a build argument or a header.
                        Some(name) if key == "value" => {
                            self.hide(value, is_users || SENSITIVE.iter().any(|it| name.contains(it)))
                        }
                        _ if value.is_string() && field.to_lowercase().ends_with("arguments") => {
                            self.hide(value, is_users)
                        }
                        _ => self.walk(value, key, is_users),
                    }
                }
            }
            _ => {}
        }
    }

    /// A long option keeps its name.
    fn word(&mut self, word: &mut Value, is_users: bool) {
        let text = word.as_str().unwrap_or_default().to_owned();
        let is_option = |name: &str| name.starts_with("--") && !name.contains(' ');
        match text.split_once('=') {
            None if is_option(&text) => {}
            Some((name, value)) if is_option(name) => {
                let mut value = value.into();
                self.hide(&mut value, is_users);
                *word = format!("{name}={}", value.as_str().unwrap_or_default()).into();
            }
            _ => self.hide(word, is_users),
        }
    }

    fn hide(&mut self, value: &mut Value, everywhere: bool) {
        let Some(text) = value.as_str().filter(|text| !["", "true", "false"].contains(text)) else { return };
        if everywhere && text.len() >= SHORTEST {
            // It may turn up bare, or quoted inside a message.
            let quoted = Value::from(text).to_string();
            self.known.extend([text.to_owned(), quoted[1..quoted.len() - 1].to_owned()]);
        }
        *value = MARK.into();
    }

    /// Hides the known values and the credentials of any URL, in every string of `value`.
    pub fn scrub(&self, value: &mut Value) {
        static CREDENTIALS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"://[^/ \n]*@").expect("the pattern is valid"));
        let mut known = Vec::from_iter(&self.known);
        known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        each_string(value, &mut |text| {
            for secret in known.iter().filter(|secret| text.contains(**secret)).collect::<Vec<_>>() {
                *text = text.replace(*secret, MARK);
            }
            if text.contains('@') {
                *text = CREDENTIALS.replace_all(text, format!("://{MARK}@")).into_owned();
            }
        });
    }
}

fn each_string(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, change)),
        _ => {}
    }
}

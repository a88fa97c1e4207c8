//! What keeps a policy, or one of its nodes, from being served.

use crate::fleet::{Key, Name};

/// Something that only a person can mend. It shows in the policy's conditions.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub reason: &'static str,
    /// Names the field, object or node at fault.
    pub message: String,
    /// Set when only this node is affected.
    pub node: Option<Name>,
    /// The ConfigMap or Secret that is missing, or that and its missing key.
    pub lacks: Option<Box<(Key, Option<String>)>>,
}

impl Problem {
    pub fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), node: None, lacks: None }
    }

    pub fn missing(source: Key, key: Option<&str>, message: String) -> Self {
        let lacks = Some(Box::new((source, key.map(str::to_owned))));
        Self { lacks, ..Self::new("MissingReference", message) }
    }

    pub fn on_node(reason: &'static str, node: &Name, message: impl std::fmt::Display) -> Self {
        Self { node: Some(node.clone()), ..Self::new(reason, format!("node {node}: {message}")) }
    }

    pub fn invalid(field: &str, message: impl std::fmt::Display) -> Self {
        Self::new("InvalidSpec", format!("spec.{field}: {message}"))
    }
}

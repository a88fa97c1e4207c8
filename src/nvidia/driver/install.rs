//! The part of a driver's settings that its revision is made from.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::AUTO_DRAIN;
use super::settings::{Settings, Source};
use crate::api::common::non_empty;
use crate::api::nvidia::{EnvVar, Image, KernelModuleType, Sidecar};

impl Settings<'_> {
    /// What the user set that affects the install. It is hashed into the revision, so a change to
    /// this form restarts every driver that has the setting.
    pub fn install(&self) -> Value {
        let name = |source: &Option<Source>| json!(source.as_ref().map(|source| source.name));
        let sidecar = |sidecar: Option<&Sidecar>| {
            json!(sidecar.map(|sidecar| (
                image_parts(&sidecar.image),
                &sidecar.args,
                variables(&sidecar.env)
            )))
        };
        let manager = &self.options.manager;
        only_set([
            ("args", json!(self.args())),
            ("certificates", name(&self.certificates)),
            ("env", variables(&self.operand.env)),
            ("gdrcopy", sidecar(self.gdrcopy)),
            ("gds", sidecar(self.gds)),
            ("hostMofed", json!(self.host_mofed())),
            ("hostRoot", json!(non_empty(&self.cluster.host_paths.root_fs).filter(|root| *root != "/"))),
            ("licence", name(&self.licence)),
            ("licenceToken", json!(self.licence.is_some() && self.licence_token)),
            ("managerEnv", variables(&manager.env)),
            ("managerImage", image_parts(&manager.image)),
            ("moduleOptions", name(&self.module_options)),
            (
                "moduleType",
                json!(Some(self.module_type()).filter(|chosen| *chosen != KernelModuleType::Auto)),
            ),
            ("rdma", json!(self.rdma())),
            ("repositories", name(&self.repositories)),
            ("secretEnv", name(&self.secret_env)),
            ("topology", name(&self.topology)),
        ])
    }
}

fn only_set<const N: usize>(entries: [(&str, Value); N]) -> Value {
    let unset = [Value::Null, json!(false), json!(""), json!([]), json!({})];
    json!(entries.into_iter().filter(|(_, value)| !unset.contains(value)).collect::<BTreeMap<_, _>>())
}

fn image_parts(image: &Image) -> Value {
    only_set([
        ("image", json!(image.image)),
        ("repository", json!(image.repository)),
        ("version", json!(image.version)),
    ])
}

fn variables(env: &[EnvVar]) -> Value {
    let env = env.iter().filter(|variable| variable.name != AUTO_DRAIN);
    let value = |variable: &EnvVar| variable.value_from.clone().unwrap_or_else(|| json!(variable.value));
    json!(env.map(|variable| (&variable.name, value(variable))).collect::<BTreeMap<_, _>>())
}

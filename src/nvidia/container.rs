//! What NVIDIA's containers have in common, as steps for the pod builder.

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{
    self as core, Lifecycle, LifecycleHandler, Probe, ResourceRequirements, SELinuxOptions,
};
use serde_json::{Value, json};

use super::image::Reference;
use crate::api::nvidia::{EnvVar, Operand};
use crate::stack::from_json;
use crate::stack::pod::{Container, exec};

pub fn unprivileged(name: &str, image: &Reference) -> Container {
    let mut container = Container::new(name, &image.to_string());
    container.spec.image_pull_policy = Some(image.pull_policy.into());
    container
}

pub fn privileged(name: &str, image: &Reference) -> Container {
    unprivileged(name, image).privileged()
}

pub trait Steps: Sized {
    /// The user's arguments, variables and resources. They override, so this step comes last.
    fn configured(self, operand: &Operand) -> Self;
    fn user_args(self, args: &[String]) -> Self;
    fn user_env(self, env: &[EnvVar]) -> Self;
    /// Sets a variable if there is a value for it.
    fn env_if_set(self, name: &str, value: Option<&str>) -> Self;
    /// Sets a variable to `true`, or leaves it out.
    fn flag(self, name: &str, on: bool) -> Self;
    fn node_name(self) -> Self;
    fn namespace_in(self, name: &str) -> Self;
    /// Keeps NVIDIA's runtime from putting in a driver that may not be there.
    fn without_gpus(self) -> Self;
    /// Lets other containers read, under SELinux, the files that this one writes.
    fn sharing_files(self) -> Self;
    fn before_stop(self, command: &[&str]) -> Self;
    fn unset(self, name: &str) -> Self;
    /// Lays the fields of a user's `securityContext` over the container's own.
    fn secured(self, given: &Option<Value>) -> Self;
}

impl Steps for Container {
    fn configured(self, operand: &Operand) -> Self {
        self.user_args(&operand.args).user_env(&operand.env).resources(&operand.resources)
    }

    fn user_args(self, args: &[String]) -> Self {
        self.when(!args.is_empty(), |container| container.args(args))
    }

    fn user_env(self, env: &[EnvVar]) -> Self {
        env.iter().fold(self, |container, EnvVar { name, value, value_from }| match value_from {
            Some(source) => container.variable(core::EnvVar {
                name: name.clone(),
                value: None,
                value_from: from_json(source),
            }),
            None => container.env(name, value),
        })
    }

    fn env_if_set(self, name: &str, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.env(name, value),
            None => self,
        }
    }

    fn flag(self, name: &str, on: bool) -> Self {
        self.env_if_set(name, on.then_some("true"))
    }

    fn node_name(self) -> Self {
        self.env_from_field("NODE_NAME", "spec.nodeName")
    }

    fn namespace_in(self, name: &str) -> Self {
        self.env_from_field(name, "metadata.namespace")
    }

    fn without_gpus(self) -> Self {
        self.env("NVIDIA_VISIBLE_DEVICES", "void")
    }

    fn sharing_files(mut self) -> Self {
        let options = SELinuxOptions { level: Some("s0".into()), ..Default::default() };
        self.spec.security_context.get_or_insert_default().se_linux_options = Some(options);
        self
    }

    fn unset(mut self, name: &str) -> Self {
        self.spec.env.iter_mut().for_each(|env| env.retain(|variable| variable.name != name));
        self
    }

    fn secured(mut self, given: &Option<Value>) -> Self {
        if let Some(given) = given {
            self.spec.security_context.get_or_insert_default().merge_from(from_json(given));
        }
        self
    }

    fn before_stop(mut self, command: &[&str]) -> Self {
        let handler = LifecycleHandler { exec: exec(command.iter().copied()), ..Default::default() };
        self.spec.lifecycle = Some(Lifecycle { pre_stop: Some(handler), ..Default::default() });
        self
    }
}

/// What a container that mostly sleeps gets, unless the user says otherwise.
pub fn small_helper() -> Option<ResourceRequirements> {
    from_json(&json!({"limits": {"memory": "200Mi"}, "requests": {"cpu": "100m", "memory": "200Mi"}}))
}

/// A probe's timing in seconds, and the misses that it allows.
pub fn timing(delay: i32, period: i32, timeout: i32, failures: i32) -> Probe {
    Probe {
        initial_delay_seconds: Some(delay),
        period_seconds: Some(period),
        timeout_seconds: Some(timeout),
        failure_threshold: Some(failures),
        ..Default::default()
    }
}

/// The value that a user gives a variable, unless that is empty.
pub fn value_of<'a>(env: &'a [EnvVar], name: &str) -> Option<&'a str> {
    let variable = env.iter().rfind(|variable| variable.name == name)?;
    Some(variable.value.as_str()).filter(|value| !value.is_empty())
}

pub fn set_default_env(container: &mut core::Container, name: &str, value: &str) {
    let env = container.env.get_or_insert_default();
    if !env.iter().any(|variable| variable.name == name) {
        env.push(core::EnvVar { name: name.into(), value: Some(value.into()), value_from: None });
    }
}

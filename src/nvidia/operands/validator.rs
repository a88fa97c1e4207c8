//! The validator. It cannot be turned off: the other operands wait for the files that it writes.

use super::component::{Component, Spread};
use crate::api::nvidia::MigStrategy;
use crate::nvidia::container::Steps;
use crate::nvidia::context::{Context, is_on, runtime_class};
use crate::nvidia::labels::{CONTAINERS, gate};
use crate::nvidia::platform::CONTAINERD;
use crate::nvidia::{host, releases, script};
use crate::stack::Problem;
use crate::stack::pod::{Container, Pods};

pub const NAME: &str = "nvidia-operator-validator";

pub const COMPONENT: Component = Component {
    gate: gate::VALIDATOR,
    workloads: CONTAINERS,
    runs: |_| true,
    objects: None,
    pods,
    spread: Spread::Together,
};

fn pods(context: &Context) -> Result<Pods, Problem> {
    let spec = context.spec;
    let validator = &spec.validator;
    let toolkit = step(context, "toolkit", false).env("NVIDIA_VISIBLE_DEVICES", "all");
    let plugin = step_with_test_pod(context, "plugin")
        .env("WITH_WORKLOAD", "false")
        .env("MIG_STRATEGY", spec.mig.strategy.map_or("", MigStrategy::as_str));
    let pods = validator_pods(context, NAME, "rm -f /run/nvidia/validations/*-ready")
        .init(driver_validation(context))
        .when(releases::validates_gds_apart(context), |pods| {
            pods.init(step(context, "nvidia-fs", true).node_name())
        })
        .init(toolkit.user_env(&validator.toolkit.env))
        .init(step_with_test_pod(context, "cuda").user_env(&validator.cuda.env))
        .when(is_on(&spec.device_plugin.operand), |pods| pods.init(plugin.user_env(&validator.plugin.env)));
    Ok(context.with_gpus(pods, "toolkit-validation"))
}

/// Pods whose init containers do the work. `forget` withdraws their findings when they stop.
pub fn validator_pods(context: &Context, name: &str, forget: &str) -> Pods {
    let operand = &context.spec.validator.operand;
    let main = context
        .validation(name)
        .when(operand.args.is_empty(), |main| main.command(script::command(&[script::IDLE])))
        .when(!operand.args.is_empty(), |main| main.command(["sh", "-c"]))
        .before_stop(&["sh", "-c", forget])
        .mount(host::validations().bidirectional())
        .configured(operand)
        .secured(&context.spec.validator.security_context);
    let selector = [("app", name), ("app.kubernetes.io/part-of", "gpu-operator")];
    context.pods_selected_by(name, &selector, name, operand).container(main)
}

pub fn step(context: &Context, component: &str, waits: bool) -> Container {
    context
        .validation(&format!("{component}-validation"))
        .command(["nvidia-validator"])
        .env("COMPONENT", component)
        .env("WITH_WAIT", waits.to_string())
        .mount(host::validations().bidirectional())
}

pub fn driver_validation(context: &Context) -> Container {
    let host = context.host;
    let is_installed_apart = context.platform.driver_dir != CONTAINERD.driver_dir;
    step(context, "driver", true)
        .when(is_installed_apart, |step| step.command(script::command(&[script::OWN_DRIVER])))
        .sharing_files()
        .namespace_in("OPERATOR_NAMESPACE")
        .when(host.driver_dir != CONTAINERD.driver_dir, |step| {
            step.env("DRIVER_INSTALL_DIR", host.driver_dir)
                .env("DRIVER_INSTALL_DIR_CTR_PATH", host.driver_dir)
        })
        .env_if_set("HOST_ROOT", Some(host.root_fs).filter(|root| *root != "/"))
        .mount(host.root_to_read())
        .mount(host.driver())
        .mount(host.dev_char())
        .user_env(&context.spec.validator.driver.env)
}

fn step_with_test_pod(context: &Context, component: &str) -> Container {
    let image = &context.spec.validator.operand.image;
    let secrets = image.image_pull_secrets.join(",");
    step(context, component, false)
        .node_name()
        .namespace_in("OPERATOR_NAMESPACE")
        .env("VALIDATOR_IMAGE", context.validator.to_string())
        .env(
            "VALIDATOR_IMAGE_PULL_POLICY",
            image.image_pull_policy.as_ref().map_or("", |_| context.validator.pull_policy),
        )
        .when(!secrets.is_empty(), |step| step.env("VALIDATOR_IMAGE_PULL_SECRETS", &secrets))
        .env_if_set("VALIDATOR_RUNTIME_CLASS", runtime_class(context.spec, context.platform))
}

//! The device plugins that offer GPUs to KubeVirt and to Kata Containers.

use super::component::{Component, Spread};
use crate::api::nvidia::{Operand, SandboxMode, Workload};
use crate::nvidia::container::{Steps, privileged};
use crate::nvidia::context::{Context, is_asked_for};
use crate::nvidia::image::{BuiltIn, CLOUD_NATIVE, NVIDIA, Reference, built_in};
use crate::nvidia::labels::{MACHINES, PASSTHROUGH, gate};
use crate::nvidia::{host, releases, script};
use crate::stack::Problem;
use crate::stack::pod::{Container, Pods, Volume};

const KUBEVIRT_IMAGE: BuiltIn = built_in(NVIDIA, "kubevirt-gpu-device-plugin", "v1.6.0");
const KATA_IMAGE: BuiltIn = built_in(CLOUD_NATIVE, "nvidia-sandbox-device-plugin", "v0.0.5");

pub const KUBEVIRT: Component = Component {
    gate: gate::KUBEVIRT_PLUGIN,
    workloads: MACHINES,
    runs: |spec| {
        spec.sandbox_workloads.mode != Some(SandboxMode::Kata) && is_asked_for(&spec.sandbox_device_plugin)
    },
    objects: None,
    pods: kubevirt,
    spread: Spread::Together,
};

fn kubevirt(context: &Context) -> Result<Pods, Problem> {
    let (name, operand) = ("nvidia-sandbox-device-plugin", &context.spec.sandbox_device_plugin);
    let image = KUBEVIRT_IMAGE.with(&operand.image, "sandboxDevicePlugin")?;
    let main =
        releases::kubevirt_plugin(&image, plugin(name, &image)).mount(Volume::host("vfio", "/dev/vfio"));
    Ok(pods(context, name, operand)
        .init(await_check(context, "vgpu-devices", Workload::VmVgpu))
        .container(main.configured(operand)))
}

pub const KATA: Component = Component {
    gate: gate::KATA_PLUGIN,
    workloads: PASSTHROUGH,
    runs: |spec| {
        spec.sandbox_workloads.mode == Some(SandboxMode::Kata)
            && is_asked_for(&spec.kata_sandbox_device_plugin)
    },
    objects: None,
    pods: kata,
    spread: Spread::Together,
};

fn kata(context: &Context) -> Result<Pods, Problem> {
    let (name, operand) = ("nvidia-kata-sandbox-device-plugin", &context.spec.kata_sandbox_device_plugin);
    let image = KATA_IMAGE.with(&operand.image, "kataSandboxDevicePlugin")?;
    let main = plugin(name, &image).env_from_field("POD_SERVICE_ACCOUNT", "spec.serviceAccountName");
    Ok(pods(context, name, operand).container(main.configured(operand)))
}

fn pods(context: &Context, name: &str, operand: &Operand) -> Pods {
    context.pods(&format!("{name}-daemonset"), name, operand).init(await_check(
        context,
        "vfio-pci",
        Workload::VmPassthrough,
    ))
}

fn plugin(name: &str, image: &Reference) -> Container {
    privileged(&format!("{name}-ctr"), image)
        .node_name()
        .namespace_in("POD_NAMESPACE")
        .mount(host::device_plugins())
        .mount(host::cdi())
}

/// Waits for one of the sandbox validator's checks, on the nodes that serve `workload`.
pub fn await_check(context: &Context, component: &str, workload: Workload) -> Container {
    context
        .validation(&format!("{component}-validation"))
        .command(script::command(&[script::FOR_WORKLOAD, script::AWAIT_FILE]))
        .args([workload.as_str(), &format!("{component}-ready")])
        .without_gpus()
        .mount(host::validations().host_to_container())
}

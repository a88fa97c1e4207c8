//! The container toolkit, which teaches a node's container runtime to hand out GPUs.

use serde_json::json;

use super::component::{Component, Spread};
use super::runtime_files::{Overrides, name_runtime};
use super::validator;
use crate::api::nvidia::ClusterPolicySpec;
use crate::fleet::Kind;
use crate::nvidia::container::{Steps, privileged};
use crate::nvidia::context::{Context, is_on, runtime_class_name, runtime_is_default, uses_cdi, uses_nri};
use crate::nvidia::labels::{CONTAINERS, gate};
use crate::nvidia::platform::{CONTAINERD, Runtime};
use crate::nvidia::{host, image, releases, script};
use crate::stack::pod::{Pods, Volume};
use crate::stack::{Problem, Stack};

pub const COMPONENT: Component = Component {
    gate: gate::TOOLKIT,
    workloads: CONTAINERS,
    runs: |spec| is_on(&spec.toolkit.operand),
    objects: None,
    pods,
    spread: Spread::Apart,
};

fn pods(context: &Context) -> Result<Pods, Problem> {
    let Context { spec, host, platform, .. } = context;
    let operand = &spec.toolkit.operand;
    let image = image::TOOLKIT.with(&operand.image, "toolkit")?;
    let nri = uses_nri(spec, platform);
    let main =
        releases::after_driver(context, privileged("nvidia-container-toolkit-ctr", &image), script::TOOLKIT)
            .sharing_files()
            .without_gpus()
            .env("ROOT", context.toolkit_dir())
            .env("TOOLKIT_PID_FILE", "/run/nvidia/toolkit/toolkit.pid")
            .env("NVIDIA_CONTAINER_RUNTIME_MODES_CDI_DEFAULT_KIND", "management.nvidia.com/gpu")
            .namespace_in("NRI_NAMESPACE")
            .when(platform.runtime == Runtime::Crio, |main| main.env("CRIO_CONFIG_MODE", "hook"))
            .when(uses_cdi(spec), |main| {
                main.env("CDI_ENABLED", "true")
                    .env("NVIDIA_RUNTIME_SET_AS_DEFAULT", runtime_is_default(spec).to_string())
                    .env("NVIDIA_CONTAINER_RUNTIME_MODE", "cdi")
                    .env("CRIO_CONFIG_MODE", "config")
            })
            .flag("ENABLE_NRI_PLUGIN", nri)
            .mount(Volume::created_directory("toolkit-root", "/run/nvidia/toolkit"))
            .mount(host::validations())
            .mount(Volume::created_directory("toolkit-install-dir", context.toolkit_dir()))
            .mount(Volume::host("crio-hooks", platform.hooks_dir).at("/usr/share/containers/oci/hooks.d"))
            .mount(host.driver().at("/driver-root"))
            .mount(host.root_to_read())
            .mount(host::cdi());
    let main = releases::toolkit(context, &image, name_runtime(context, main));
    let main = main.configured(operand).secured(&spec.toolkit.security_context);
    let overrides = Overrides { field: "toolkit.env", env: &operand.env };
    let main = if nri { overrides.with_nri_socket(main)? } else { overrides.with_files(context, main)? };

    let mut pods = context
        .pods("nvidia-container-toolkit-daemonset", "nvidia-container-toolkit", operand)
        .init(validator::driver_validation(context))
        .container(main);
    pods.spec.host_pid = Some(true);
    Ok(pods)
}

pub fn add_runtime_classes(stack: &mut Stack, spec: &ClusterPolicySpec) {
    let names = [runtime_class_name(spec), "nvidia-cdi", "nvidia-legacy"];
    let names = match (uses_nri(spec, &CONTAINERD), uses_cdi(spec)) {
        (true, _) => &[],
        (false, true) => &names[..],
        (false, false) => &names[..1],
    };
    for name in names {
        let labels = json!({"app.kubernetes.io/component": "gpu-operator"});
        stack.add(Kind::RuntimeClass, name, json!({"metadata": {"labels": labels}, "handler": name}));
    }
}

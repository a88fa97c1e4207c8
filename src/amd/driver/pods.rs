//! The pod that loads the driver. `agent` is what runs in it.

use k8s_openapi::api::core::v1::Probe;

use super::{COMPONENT, Target};
use crate::api::amd::DriverType;
use crate::stack::pod::{Container, Pods, Volume, alone_on_node, exec, literal};

pub const ACCOUNT: &str = "amd-gpu-operator-kmm-module-loader";

const HOST: &str = "/host";
/// Where the driver is copied to, since its own image need not have modprobe.
const STAGED: &str = "/driver";
/// A virtual function has only some of a GPU's blocks.
const VIRTUAL_GPU_PARAMETER: &str = "ip_block_mask=0x7f";

/// The rollout reads a failing init container as an old module that is in use, and a failing
/// regular one as a bad driver. So only `unload` unloads, and only `load` judges the image.
pub fn driver(target: &Target, family: &str, revision: &str) -> Pods {
    let mut load = loader(target, revision, "load");
    load.spec.readiness_probe = Some(Probe {
        exec: exec(["gpu-operator", "agent", "ready"]),
        period_seconds: Some(5),
        // Operands leave a node whose driver is not Ready, so a slow probe must not say that.
        timeout_seconds: Some(30),
        failure_threshold: Some(6),
        ..Default::default()
    });
    let mut pods = alone_on_node(Pods::new(family, &[COMPONENT], ACCOUNT), COMPONENT.0, &[COMPONENT.1]);
    // Long enough to wait for operands when the driver is removed. Any other stop is immediate.
    pods.spec.termination_grace_period_seconds = Some(150);
    if let Some(image) = target.image {
        pods = pods.init(copy(image));
    }
    pods.init(loader(target, revision, "unload")).container(load)
}

fn copy(image: &str) -> Container {
    as_root("copy", image)
        .command(["/bin/sh", "-c", &literal(include_str!("copy.sh")), "copy"])
        .args(["/opt/lib/modules", "/firmwareDir/updates", STAGED])
        .mount(staged())
}

fn loader(target: &Target, revision: &str, task: &str) -> Container {
    let on_host = |volume: Volume| {
        let path = format!("{HOST}{}", volume.mount.mount_path);
        volume.at(&path)
    };
    as_root(task, target.operator_image)
        .privileged()
        .args(["agent".into(), task.into()].into_iter().chain(flags(target, revision)))
        .env_from_field("NODE_NAME", "spec.nodeName")
        .mount(staged())
        .mount(on_host(Volume::directory("sys", "/sys")))
        .mount(on_host(Volume::directory("proc", "/proc").read_only()))
        .mount(on_host(Volume::created_directory("record", "/run/gpu-operator")))
        .mount(on_host(Volume::created_directory("firmware", "/var/lib/firmware")))
        .mount(on_host(Volume::created_directory("blacklist", "/etc/modprobe.d")))
        .mount(on_host(Volume::directory("modules", "/lib/modules").read_only()))
        .when(target.config.driver_type() != DriverType::Container, |container| {
            container.mount(on_host(Volume::directory("dev", "/dev").read_only()))
        })
}

/// Each value is joined to its flag, so that none can be read as a flag itself.
fn flags(target: &Target, revision: &str) -> Vec<String> {
    let driver_type = target.config.driver_type();
    let mut module = target.settings.kernel_module_config.clone().unwrap_or_default();
    if target.is_virtual && module.parameters.is_empty() {
        module.parameters.push(VIRTUAL_GPU_PARAMETER.into());
    }
    let mut flags = vec![
        format!("--root={HOST}"),
        format!("--staged={STAGED}"),
        format!("--revision={revision}"),
        format!("--driver-type={}", driver_type.as_str()),
    ];
    flags.extend((target.settings.blacklist == Some(true)).then(|| "--blacklist".into()));
    flags.extend((!target.config.openshift).then(|| "--soft-dependencies".into()));
    for (flag, values) in [
        ("load-arg", module.load_args),
        ("unload-arg", module.unload_args),
        ("parameter", module.parameters),
        ("device-id", target.settings.vfio_config.clone().unwrap_or_default().device_ids),
    ] {
        flags.extend(values.iter().map(|value| format!("--{flag}={}", literal(value))));
    }
    flags
}

fn staged() -> Volume {
    Volume::empty_dir("driver", STAGED)
}

fn as_root(name: &str, image: &str) -> Container {
    Container::new(name, image).run_as_root().telling_last_words()
}

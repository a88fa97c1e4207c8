//! The containers that load further modules beside the driver: RDMA, GPUDirect Storage and GDRCopy.

use k8s_openapi::api::core::v1::Probe;

use super::parts::{dev_log, mellanox_drivers, var_log};
use super::{Settings, Target, files, openshift};
use crate::nvidia::container::{Steps, privileged, timing};
use crate::nvidia::image::{self, BuiltIn, Reference};
use crate::nvidia::{host, script};
use crate::stack::Problem;
use crate::stack::pod::{Container, Pods, exec};

struct Module {
    section: &'static str,
    image: BuiltIn,
    container: &'static str,
    installer: &'static str,
    loaded: &'static str,
    /// What it is told to do beside OpenShift's Driver Toolkit.
    toolkit_mode: &'static str,
}

const GDS: Module = Module {
    section: "gds",
    image: image::GDS,
    container: "nvidia-fs-ctr",
    installer: "nvidia-gds-driver",
    loaded: "lsmod | grep nvidia_fs",
    toolkit_mode: "nv-fs-ctr-run-with-dtk",
};
const GDRCOPY: Module = Module {
    section: "gdrcopy",
    image: image::GDRCOPY,
    container: "nvidia-gdrcopy-ctr",
    installer: "nvidia-gdrcopy-driver",
    loaded: "lsmod | grep gdrdrv",
    toolkit_mode: "gdrcopy-ctr-run-with-dtk",
};

pub fn add(target: &Target, mut pods: Pods) -> Result<Pods, Problem> {
    let Target { settings, pool, .. } = *target;
    if settings.rdma() {
        pods = pods.container(peer_memory(target)?);
    }
    for (module, given) in [(GDS, settings.gds), (GDRCOPY, settings.gdrcopy)] {
        let Some(given) = given else { continue };
        let image = module.image.with(&given.image, module.section)?.built_for(&pool.os_tag());
        let container = sidecar(module.container, &image, settings, module.loaded)
            .command(script::command(&[script::EXTRA_MODULE]).into_iter().chain([module.installer.into()]))
            .args(["install"])
            .user_args(&given.args)
            .mount(host::run_nvidia().host_to_container());
        let container = files::for_build(target, openshift::builder(target, container, module.toolkit_mode))?;
        pods = pods.container(container.user_env(&given.env)).pull_secrets(image.pull_secrets);
    }
    Ok(pods)
}

fn peer_memory(target: &Target) -> Result<Container, Problem> {
    let Target { stack, settings, image: driver, .. } = *target;
    let loaded = "nvidia-driver probe_nvidia_peermem";
    let mut container = sidecar("nvidia-peermem-ctr", driver, settings, loaded)
        .command(["nvidia-driver"])
        .args(["reload_nvidia_peermem"])
        .flag("USE_HOST_MOFED", settings.host_mofed())
        .mount(host::run_nvidia().bidirectional())
        .mount(mellanox_drivers());
    // A restart loads the module again after the network driver has been replaced.
    container.spec.liveness_probe = Some(Probe { exec: exec(["sh", "-c", loaded]), ..timing(30, 30, 10, 1) });
    files::module_options(stack, settings.module_options.as_ref(), container)
}

fn sidecar(name: &str, image: &Reference, settings: &Settings, loaded: &str) -> Container {
    let mut container = privileged(name, image)
        .sharing_files()
        .without_gpus()
        .mount(var_log())
        .mount(dev_log().read_only())
        .resources(&settings.operand.resources);
    container.spec.startup_probe =
        Some(Probe { exec: exec(["sh", "-c", loaded]), ..timing(10, 10, 10, 120) });
    container
}

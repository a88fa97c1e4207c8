//! The device plugin, which offers the GPUs to the scheduler.

use super::component::{Component, Spread};
use super::{config_manager, mps};
use crate::nvidia::container::{Steps, privileged};
use crate::nvidia::context::{Context, is_on, uses_cdi};
use crate::nvidia::labels::{CONTAINERS, gate};
use crate::nvidia::{host, image, releases, script};
use crate::stack::Problem;
use crate::stack::pod::Pods;

const NAME: &str = "nvidia-device-plugin";

pub const COMPONENT: Component = Component {
    gate: gate::DEVICE_PLUGIN,
    workloads: CONTAINERS,
    runs: |spec| is_on(&spec.device_plugin.operand),
    objects: None,
    pods,
    spread: Spread::Together,
};

fn pods(context: &Context) -> Result<Pods, Problem> {
    let Context { spec, host, .. } = context;
    let operand = &spec.device_plugin.operand;
    let image = image::DEVICE_PLUGIN.with(&operand.image, "devicePlugin")?;
    let gds = spec.gds.enabled == Some(true);
    let main = releases::after_driver(context, privileged(NAME, &image), script::DEVICE_PLUGIN)
        .env("PASS_DEVICE_SPECS", "true")
        .env("FAIL_ON_INIT_ERROR", "true")
        .env("DEVICE_LIST_STRATEGY", "envvar")
        .env("DEVICE_ID_STRATEGY", "uuid")
        .env("NVIDIA_VISIBLE_DEVICES", "all")
        .env("NVIDIA_DRIVER_CAPABILITIES", "all")
        .env("MPS_ROOT", mps::root_path(spec))
        .flag("GDS_ENABLED", gds)
        .flag("MOFED_ENABLED", gds)
        .flag("GDRCOPY_ENABLED", spec.gdrcopy.enabled == Some(true))
        .when(uses_cdi(spec), |main| {
            main.env("DEVICE_LIST_STRATEGY", "cdi-annotations,cdi-cri")
                .env("CDI_ANNOTATION_PREFIX", "cdi.k8s.io/")
        })
        .mount(host::device_plugins())
        .mount(host::validations())
        .mount(host.driver().at("/driver-root"))
        .mount(host.root_to_read())
        .mount(host::cdi())
        .mount(mps::root(spec))
        .mount(mps::shared_memory(spec));
    let main = context.with_mig_strategy(context.with_cdi(main));
    let main = releases::device_plugin(context, main)
        .configured(operand)
        .secured(&spec.device_plugin.security_context);
    let pods = context
        .pods("nvidia-device-plugin-daemonset", NAME, operand)
        .init(context.await_toolkit(host::validations()));
    config_manager::around(context, context.with_gpus(pods, NAME), main, NAME)
}

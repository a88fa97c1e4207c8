//! GPU feature discovery, which describes a node's GPUs in a file that becomes node labels.

use super::component::{Component, Spread};
use super::config_manager;
use crate::nvidia::container::{Steps, privileged};
use crate::nvidia::context::{Context, is_on};
use crate::nvidia::labels::CONTAINERS;
use crate::nvidia::{host, image, releases};
use crate::stack::Problem;
use crate::stack::pod::{Pods, Volume};

const NAME: &str = "gpu-feature-discovery";

pub const COMPONENT: Component = Component {
    gate: "nvidia.com/gpu.deploy.gpu-feature-discovery",
    workloads: CONTAINERS,
    runs: |spec| is_on(&spec.gfd),
    objects: None,
    pods,
    spread: Spread::Together,
};

fn pods(context: &Context) -> Result<Pods, Problem> {
    let operand = &context.spec.gfd;
    let image = image::DEVICE_PLUGIN.with(&operand.image, "gfd")?;
    let program = releases::feature_discovery(&image);
    let main = privileged(NAME, &image)
        .command([program])
        .env("GFD_SLEEP_INTERVAL", "60s")
        .env("GFD_FAIL_ON_INIT_ERROR", "true")
        // From 0.19 it otherwise needs Node Feature Discovery's CRD. Both that and our agent read the file.
        .env("USE_NODE_FEATURE_API", "false")
        .node_name()
        .namespace_in("NAMESPACE")
        .env_from_field("POD_NAME", "metadata.name")
        .mount(Volume::created_directory("output-dir", "/etc/kubernetes/node-feature-discovery/features.d"))
        .mount(host::sys().read_only())
        .configured(operand);
    let selector = [("app", NAME), ("app.kubernetes.io/part-of", "nvidia-gpu")];
    let pods = context
        .pods_selected_by(NAME, &selector, "nvidia-gpu-feature-discovery", operand)
        .init(context.await_toolkit(host::run_nvidia()));
    let (pods, main) = releases::with_imex_list(context, &image, pods, main);
    // The labels must follow the plugin's strategy, whatever gfd.env says.
    config_manager::around(context, context.with_gpus(pods, NAME), context.with_mig_strategy(main), program)
}

//! Turns DeviceConfigs into stacks.

mod config;
mod discovery;
mod driver;
mod inert;
mod operands;
mod placement;
mod repair;
mod status;

use config::Config;
pub use inert::INERT;
use operands::COMPONENTS;
use placement::{Claim, Reach};

use crate::fleet::Kind;
use crate::stack::{Site, Stack, Stacks, Vendor};

pub static VENDOR: Vendor = Vendor {
    name: "amd",
    cluster_kinds: &[Kind::DeviceConfig, Kind::ClusterVersion, Kind::Proxy, Kind::ImageStream],
    rival_lease: "gpu.amd.com",
    rival_finalizer: Some("amd.node.kubernetes.io/deviceconfig-finalizer"),
    stacks,
    status: status::fields,
    ready_reason: "OperatorReady",
    no_nodes_reason: "NoMatchingNodes",
    driver: driver::NAMES,
};

fn stacks(site: Site<'_>) -> Stacks<'_> {
    let fleet = site.fleet;
    let openshift = fleet.nodes.iter().any(|(_, node)| node.labels.has("node.openshift.io/os_id"));
    let mut stacks: Vec<_> = (fleet.policies_of(Kind::DeviceConfig).into_iter())
        .map(|(key, policy)| Stack::new(site, key, policy, &key.namespace))
        .collect();
    let read = |stack: &mut Stack| stack.attempt(Config::read(stack, openshift));
    let configs: Vec<_> = stacks.iter_mut().map(read).collect();
    let claims: Vec<_> =
        stacks.iter_mut().zip(&configs).map(|(stack, config)| render(site, stack, config.as_ref())).collect();
    let mut patches = placement::place(fleet, &claims, &mut stacks);
    driver::serve(site, &configs, &mut stacks, &mut patches);
    repair::add_histories(&mut stacks);
    Stacks { stacks, patches, ..Default::default() }
}

/// Adds a DeviceConfig's operands to its stack, and says which nodes it asks for.
fn render(site: Site, stack: &mut Stack, config: Option<&Config>) -> Claim {
    let Some(config) = config else { return Claim::frozen(stack.key) };
    stack.not_in_effect = inert::fields(&stack.policy.spec.0, &config.spec);
    stack.repair = repair::rules(site, stack, config);
    let reaches = std::array::from_fn(|at| {
        let component = &COMPONENTS[at];
        let operand = (component.settings)(&config.spec).filter(|operand| operand.enable == Some(true))?;
        let added = (component.add)(stack, config, &operand);
        Some(Reach { stuck: stack.attempt(added).is_none(), selector: operand.selector })
    });
    Claim::new(stack.key, config.selector(), reaches)
}

//! The managed driver: which revision each node should have.

mod build;
pub mod labels;
mod os;
mod pods;
mod pool;
mod source;
mod upgrade;

use std::collections::BTreeMap;

use labels::Managed;
use os::Os;
use source::Source;
pub use upgrade::{NAMES, TAINT, progress_value};

use super::config::Config;
use crate::api::amd;
use crate::fleet::Name;
use crate::stack::{NodePatch, Site, Stack, StoredDriver, Wish};

pub const REBOOT_ACCOUNT: &str = "amd-gpu-operator-utils-container";
/// The label of every driver pod.
const COMPONENT: (&str, &str) = ("app.kubernetes.io/component", "amd-driver");

/// What one revision's pods are rendered from.
struct Target<'a> {
    stack: &'a Stack<'a>,
    config: &'a Config,
    settings: &'a amd::Driver,
    operator_image: &'a str,
    proxy: &'a [(&'static str, String)],
    /// Like the image, absent for pf-passthrough.
    os: Option<&'a Os>,
    kernel: &'a str,
    version: &'a str,
    image: Option<&'a str>,
    is_virtual: bool,
    pull_secrets: &'a [&'a str],
}

/// Decides on the driver of each node that placement has left on hold. Configs and stacks go
/// together by index; a config that could not be read is absent.
pub fn serve(
    site: Site,
    configs: &[Option<Config>],
    stacks: &mut [Stack],
    patches: &mut BTreeMap<Name, NodePatch>,
) {
    let stored = StoredDriver::all(site.fleet, NAMES.vendor);
    let stems: Vec<_> = stacks.iter().map(|stack| labels::stem(stack.key)).collect();
    let sources: Vec<_> = (stacks.iter_mut().zip(configs))
        .map(|(stack, config)| Source::read(site, stack, config.as_ref()?))
        .collect();
    let mut wishes = BTreeMap::new();
    for (name, node) in site.fleet.nodes.iter() {
        let mut patch = patches.remove(name).unwrap_or_default();
        let keeper = stacks
            .iter()
            .position(|stack| stack.nodes.get(name).is_some_and(|member| member.driver == Wish::Hold));
        let mut kept = None;
        if let Some(index) = keeper {
            let (stack, stem) = (&mut stacks[index], stems[index].as_str());
            let pin = node.labels.get(NAMES.pin_label);
            let pinned = stored.iter().find(|stored| Some(&*stored.key.name) == pin);
            let is_unproven = pinned.is_some_and(|pinned| pinned.proven().is_none());
            let pinned = pinned.map(|stored| &stored.identity);
            let inherited = labels::inherited_version(node, stem);
            let wish = match (&sources[index], &configs[index]) {
                (Some(source), _) => {
                    // With no version in the policy, it keeps KMM's while its loader is yet to prove that.
                    let kept = labels::loaded_version(node, stem)
                        .filter(|_| is_unproven && source.version.is_none());
                    source.wish(
                        stack,
                        (name, node),
                        pinned,
                        inherited.or(kept),
                        wishes.entry(index).or_default(),
                    )
                }
                (None, Some(config)) if config.managed_driver().is_none() => Wish::None,
                (None, _) => Wish::Hold,
            };
            let member = stack.nodes.entry(name.clone()).or_default();
            (member.driver, member.is_inherited) = (wish, inherited.is_some());
            kept = match &configs[index] {
                None => labels::stem_on(node),
                Some(_) if wish == Wish::None => None,
                Some(config) => {
                    let wanted_version = match wish {
                        Wish::Driver(index) => Some(stack.drivers[index].identity.version.as_str()),
                        _ => None,
                    };
                    let managed = Managed { stem, driver_type: config.driver_type(), pinned, wanted_version };
                    labels::write(site.fleet, name, node, &managed, &mut patch);
                    Some(stem)
                }
            };
        }
        labels::clear_others(node, kept, &mut patch);
        if !patch.is_empty() {
            patches.insert(name.clone(), patch);
        }
    }
}

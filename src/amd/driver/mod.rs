//! The managed driver: which revision each node should have.

mod build;
pub mod labels;
mod os;
mod pods;
mod pool;
mod upgrade;

use std::collections::BTreeMap;

use labels::Managed;
use os::Os;
use pool::Pool;
use serde_json::json;
pub use upgrade::{NAMES, TAINT, progress_value};

use super::config::Config;
use super::operands::component::pull_secrets;
use super::placement;
use crate::api::amd;
use crate::fleet::{Name, Node};
use crate::stack::pod::{Container, Pods, tolerating};
use crate::stack::{
    Driver, DriverIdentity, NodePatch, Problem, Site, Stack, StoredDriver, Wish, bounded_name, reboot_pod,
    to_json,
};

pub const REBOOT_ACCOUNT: &str = "amd-gpu-operator-utils-container";
/// The label of every driver pod.
const COMPONENT: (&str, &str) = ("app.kubernetes.io/component", "amd-driver");
/// The driver stays while a node is repartitioned or repaired.
const TOLERATED: [&str; 3] = [TAINT, "amd-dcm", NAMES.repair.taint];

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

/// One DeviceConfig's driver settings, checked.
struct Source<'a> {
    config: &'a Config,
    settings: &'a amd::Driver,
    operator_image: &'a str,
    proxy: &'a [(&'static str, String)],
    family: String,
    repository: String,
    version: Option<&'a str>,
    pull_secrets: Vec<&'a str>,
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

impl<'a> Source<'a> {
    /// `None` if no driver is asked for, or with a problem reported if it cannot be had.
    fn read(site: Site<'a>, stack: &mut Stack, config: &'a Config) -> Option<Self> {
        let rules = upgrade::rules(config.spec.driver.as_ref()?, stack.policy);
        let Some(settings) = config.managed_driver() else {
            // They still say who uses a driver that is on its way out.
            stack.upgrade = rules.unwrap_or_default();
            return None;
        };
        stack.upgrade = stack.attempt(rules)?;
        // A pin names no namespace.
        let owner =
            if stack.namespace == site.namespace { stack.key.name.clone() } else { placement::id(stack.key) };
        Some(Self {
            config,
            settings,
            operator_image: site.operator_image,
            proxy: site.proxy,
            family: bounded_name(&owner, "-driver"),
            repository: stack.attempt(pool::repository(stack, config, settings))?,
            version: stack.attempt(pool::given_version(settings))?,
            pull_secrets: stack.attempt(pull_secrets(
                stack,
                config,
                settings.image_registry_secret.as_ref(),
                "driver",
            ))?,
        })
    }

    /// A node first gets the version that it has `inherited`, and is upgraded from there. `known`
    /// holds what each pool has come to so far.
    fn wish<'n>(
        &self,
        stack: &mut Stack,
        (name, node): (&Name, &'n Node),
        pinned: Option<&DriverIdentity>,
        inherited: Option<&'n str>,
        known: &mut BTreeMap<(Pool<'n>, Option<&'n str>), Result<Wish, String>>,
    ) -> Wish {
        let wish = Pool::of(node, self.config, pinned).and_then(|pool| {
            known
                .entry((pool, inherited))
                .or_insert_with_key(|(pool, _)| self.add(stack, pool, node, inherited))
                .clone()
        });
        stack.attempt(wish.map_err(|cause| Problem::on_node("UnknownOS", name, cause))).unwrap_or(Wish::Hold)
    }

    fn add(
        &self,
        stack: &mut Stack,
        pool: &Pool,
        node: &Node,
        inherited: Option<&str>,
    ) -> Result<Wish, String> {
        let version = match (pool, inherited.or(self.version)) {
            (Pool::Vfio, _) => "vfio-pci".to_owned(),
            (_, Some(version)) => version.to_owned(),
            (_, None) => pool.unset_version(stack, self.config, &self.family, node).ok_or_else(|| {
                format!("{:?} has no built-in driver version; set spec.driver.version", node.system.os_image)
            })?,
        };
        let Some(driver) = stack.attempt(self.revision(stack, pool, &version)) else { return Ok(Wish::Hold) };
        Ok(stack.want(driver))
    }

    fn revision(&self, stack: &Stack, pool: &Pool, version: &str) -> Result<Driver, Problem> {
        let Self { config, settings, operator_image, .. } = *self;
        let image = pool.image(&self.repository, config, version);
        let (os, kernel, is_virtual) = match pool {
            Pool::Vfio => (None, "", false),
            Pool::Module { os, kernel, is_virtual } => (Some(os), *kernel, *is_virtual),
        };
        let pull_secrets = &self.pull_secrets;
        let target = Target {
            stack,
            config,
            settings,
            operator_image,
            proxy: self.proxy,
            os,
            kernel,
            version,
            image: image.as_deref(),
            is_virtual,
            pull_secrets,
        };
        let identity = DriverIdentity {
            vendor: NAMES.vendor.into(),
            family: self.family.clone(),
            pool: pool.name(),
            version: version.into(),
            image: image.clone().unwrap_or_default(),
            revision: String::new(),
        };
        let install = json!([
            config.driver_type(),
            settings.blacklist == Some(true),
            settings.kernel_module_config.clone().unwrap_or_default(),
            settings.vfio_config.clone().unwrap_or_default(),
        ]);
        let spec_of = |pods: Pods| to_json(pods.pull_secrets(pull_secrets.iter().copied()).spec);
        // A privileged container has every device of its node.
        let test = Pods::new("", &[], pods::ACCOUNT).container(Container::new("test", "").privileged());
        let driver = Driver::new(stack, identity, &install, spec_of(test), |revision| {
            let mut pods =
                pods::driver(&target, &self.family, revision).pull_secrets(pull_secrets.iter().copied());
            let tolerations =
                settings.tolerations.iter().cloned().chain(TOLERATED.map(|key| tolerating(key, None)));
            pods.spec.tolerations.get_or_insert_default().extend(tolerations);
            Ok(pods.build())
        })?;
        Ok(Driver {
            version_is_unset: self.version.is_none() && image.is_some(),
            reboot_pod: Some(spec_of(reboot_pod(operator_image, REBOOT_ACCOUNT))),
            build_pod: build::pod(&target)?.map(spec_of),
            ..driver
        })
    }
}

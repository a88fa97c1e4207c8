//! From one DeviceConfig's driver settings to a revision for each pool.

use std::collections::BTreeMap;

use serde_json::json;

use super::pool::{self, Pool};
use super::{NAMES, REBOOT_ACCOUNT, TAINT, Target, build, pods, upgrade};
use crate::amd::config::Config;
use crate::amd::operands::component::pull_secrets;
use crate::amd::placement;
use crate::api::amd;
use crate::fleet::{Name, Node};
use crate::stack::pod::{Container, Pods, tolerating};
use crate::stack::{Driver, DriverIdentity, Problem, Site, Stack, Wish, bounded_name, reboot_pod, to_json};

/// The driver stays while a node is repartitioned or repaired.
const TOLERATED: [&str; 3] = [TAINT, "amd-dcm", NAMES.repair.taint];

/// One DeviceConfig's driver settings, checked.
pub struct Source<'a> {
    config: &'a Config,
    settings: &'a amd::Driver,
    operator_image: &'a str,
    proxy: &'a [(&'static str, String)],
    family: String,
    repository: String,
    pub version: Option<&'a str>,
    pull_secrets: Vec<&'a str>,
}

impl<'a> Source<'a> {
    /// `None` if no driver is asked for, or with a problem reported if it cannot be had.
    pub fn read(site: Site<'a>, stack: &mut Stack, config: &'a Config) -> Option<Self> {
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
    pub fn wish<'n>(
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

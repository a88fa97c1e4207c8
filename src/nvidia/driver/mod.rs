//! Drivers: which revision each node should have, and the pods that install them.

mod files;
mod gpu;
mod install;
mod openshift;
mod parts;
mod pool;
mod role;
mod settings;
mod sidecars;
mod vfio;
mod vgpu_host;

use std::collections::BTreeMap;

pub use openshift::{add_trusted_ca, has_driver_toolkit};
pub use parts::AUTO_DRAIN;
use pool::Pool;
pub use role::Role;
use serde_json::{Value, json};
pub use settings::Settings;

use super::context::{nri_annotation, runtime_class, uses_nri};
use super::image::{Reference, field_of};
use super::labels::PIN;
use super::platform::Platform;
use crate::fleet::{Fleet, Name, Node};
use crate::stack::pod::{Container, Pods};
use crate::stack::{Driver, DriverIdentity, Problem, Stack, StoredDriver, Wish, to_json};

/// NVIDIA's validator waits for a driver's container only if a DaemonSet has this label.
pub const COMPONENT: (&str, &str) = ("app.kubernetes.io/component", Role::Gpu.component());

/// Renders a policy's driver once for each pool that its nodes turn out to be in.
pub struct Pools<'a> {
    settings: Settings<'a>,
    /// False when the policy cannot say how nodes are to be upgraded.
    usable: bool,
    has_driver_toolkit: bool,
    /// An error says why none of the pool's nodes can be served.
    known: BTreeMap<Pool<'a>, Result<Wish, String>>,
}

/// What one revision's pods are rendered from.
struct Target<'a> {
    stack: &'a Stack<'a>,
    settings: &'a Settings<'a>,
    pool: &'a Pool<'a>,
    family: &'a str,
    image: &'a Reference,
    revision: &'a str,
}

impl<'a> Pools<'a> {
    pub fn new(fleet: &Fleet, settings: Settings<'a>, usable: bool) -> Self {
        let has_driver_toolkit = has_driver_toolkit(fleet, settings.cluster);
        Self { settings, usable, has_driver_toolkit, known: BTreeMap::new() }
    }

    pub fn role(&self) -> Role {
        self.settings.role
    }

    pub fn wish(&mut self, stack: &mut Stack, name: &Name, node: &'a Node, platform: &Platform) -> Wish {
        let problem = match self.pool(node, platform).map(|pool| self.render(stack, pool, platform)) {
            Ok(Ok(wish)) => return *wish,
            Ok(Err(cause)) => Problem::on_node("UnknownOS", name, cause),
            // Discovery is being restarted, and the node has its driver.
            Err(_) if node.labels.has(PIN) => return Wish::Hold,
            Err(label) => {
                let cause = format!("the label {label} is missing, so no driver image can be chosen");
                Problem::on_node("NFDLabelsMissing", name, cause)
            }
        };
        stack.report(problem);
        Wish::Hold
    }

    /// Renders the driver that the node would get.
    pub fn prepare(&mut self, stack: &mut Stack, node: &'a Node, platform: &Platform) {
        if let Ok(pool) = self.pool(node, platform) {
            self.render(stack, pool, platform);
        }
    }

    fn pool(&self, node: &'a Node, platform: &Platform) -> Result<Pool<'a>, &'static str> {
        Pool::of(node, platform, &self.settings, self.has_driver_toolkit)
    }

    fn render(&mut self, stack: &mut Stack, pool: Pool<'a>, platform: &Platform) -> &Result<Wish, String> {
        self.known.entry(pool).or_insert_with(|| {
            if !self.usable {
                return Ok(Wish::Hold);
            }
            pool.check(&self.settings)?;
            let Some(driver) = stack.attempt(revision(stack, &self.settings, &pool, platform)) else {
                return Ok(Wish::Hold);
            };
            // Releases that share an image, such as RHEL 9.4 and 9.6, share a driver.
            Ok(stack.want(driver))
        })
    }
}

fn revision(stack: &Stack, settings: &Settings, pool: &Pool, platform: &Platform) -> Result<Driver, Problem> {
    settings.check()?;
    let (family, pool_name) = (pool.family(settings), pool.name());
    let unset = unset_version(stack, settings, &family, &pool_name);
    let given = settings.role.image().with_version(&settings.operand.image, settings.section, &unset)?;
    if settings.precompiled && given.is_digest() {
        let cause = "cannot be true while the version is a digest, since each kernel has its own image";
        return Err(Problem::invalid(&field_of(settings.section, "usePrecompiled"), cause));
    }
    let image = if settings.role == Role::Vfio {
        given.clone()
    } else {
        given.clone().built_for(&pool.image_suffix())
    };
    let identity = DriverIdentity {
        vendor: super::NAME.into(),
        family: family.clone(),
        pool: pool_name,
        version: given.version,
        image: image.to_string(),
        revision: String::new(),
    };
    let pods = match settings.role {
        Role::Gpu => gpu::pods,
        Role::VgpuHost => vgpu_host::pods,
        Role::Vfio => vfio::pods,
    };
    let mut driver = Driver::new(
        stack,
        identity,
        &settings.install(),
        test_pod(settings, &image, platform),
        |revision| {
            let target = Target { stack, settings, pool, family: &family, image: &image, revision };
            Ok(target.finish(openshift::add_toolkit(&target, pods(&target)?)).build())
        },
    )?;
    driver.version_is_unset = settings.role.image().with_version(&settings.operand.image, "", "").is_err();
    driver.user_variables.extend(settings.operand.env.iter().map(|variable| variable.name.clone()));
    driver.test_annotations.extend(uses_nri(settings.cluster, platform).then(|| nri_annotation("test")));
    Ok(driver)
}

/// What the fleet already runs, so that a new built-in version moves no node.
fn unset_version(stack: &Stack, settings: &Settings, family: &str, pool: &str) -> String {
    let mut stored = StoredDriver::all(stack.fleet, super::NAME);
    stored.retain(|stored| Role::of_daemon_set(&stored.identity.family) == Some(settings.role));
    let (running, built_in) =
        (StoredDriver::fleet_version(stored, family, pool), settings.role.image().version);
    // Precompiled images are named by branch, the others by full version.
    if settings.precompiled {
        let version = running.as_deref().unwrap_or(built_in);
        version.split('.').next().unwrap_or(version).into()
    } else {
        running.filter(|version| version.parse::<u32>().is_err()).unwrap_or_else(|| built_in.into())
    }
}

fn test_pod(settings: &Settings, image: &Reference, platform: &Platform) -> Value {
    let test = Container::new("test", "").privileged().env("NVIDIA_VISIBLE_DEVICES", "all");
    let pod = Pods::new("", &[], "nvidia-driver").container(test).pull_secrets(&image.pull_secrets);
    let mut pod = to_json(pod.spec);
    // The account lets it be privileged on OpenShift. The user's image gets none of its rights.
    pod["automountServiceAccountToken"] = json!(false);
    if let Some(class) = runtime_class(settings.cluster, platform).filter(|_| settings.role == Role::Gpu) {
        pod["runtimeClassName"] = json!(class);
    }
    pod
}

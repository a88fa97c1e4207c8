//! What AMD's operands have in common.

use k8s_openapi::api::core::v1::Toleration;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::amd::config::Config;
use crate::amd::{driver, placement};
use crate::api::amd::{DeviceConfigSpec, DriverType, Operand};
use crate::api::common::{NameRef, UpdateStrategy, non_empty};
use crate::fleet::{Key, Kind};
use crate::stack::pod::{self, Container, Pods, Volume, literal, tolerating};
use crate::stack::{Problem, Stack, bounded_name};

/// Where the exporter serves each GPU's health to other operands.
pub const HEALTH_DIRECTORY: &str = "/var/lib/amd-metrics-exporter";

pub struct Component {
    /// The end of its DaemonSet's name.
    pub name: &'static str,
    /// Its section of the spec.
    pub field: &'static str,
    /// The node label that its DaemonSet selects. The value says for which DeviceConfig.
    pub node_label: &'static str,
    pub pod_labels: PodLabels,
    pub settings: fn(&DeviceConfigSpec) -> Option<Operand>,
    /// Adds all of its objects, or none.
    pub add: fn(&mut Stack, &Config, &Operand) -> Result<(), Problem>,
    /// It hands the GPUs to pods. So a node runs only one such operand, whose being ready shows that they work.
    pub offers_gpus: bool,
    /// Whether a node label is one that its pods write, and that would go stale without them.
    pub writes_label: fn(&str) -> bool,
}

/// The vendor's forms of pod selector. Selectors are immutable, so ours must agree with them.
pub enum PodLabels {
    Config,
    ConfigAndComponent,
    DaemonSet,
}

impl Component {
    pub fn object_name(&self, config: &Key) -> String {
        bounded_name(&config.name, &format!("-{}", self.name))
    }

    /// The DaemonSet around an operand's main container.
    pub fn pods(
        &self,
        stack: &Stack,
        config: &Config,
        operand: &Operand,
        account: &str,
        tolerations: &[Toleration],
        mut main: Container,
    ) -> Result<Pods, Problem> {
        let (name, owner) = (self.object_name(stack.key), bounded_name(&stack.key.name, ""));
        let selector: &[(&str, &str)] = match self.pod_labels {
            PodLabels::Config => &[("daemonset-name", &owner)],
            PodLabels::ConfigAndComponent => {
                &[("daemonset-name", &owner), ("app.kubernetes.io/name", self.name)]
            }
            PodLabels::DaemonSet => &[("daemonset-name", &name)],
        };
        main.spec.image_pull_policy = operand.image_pull_policy.clone();
        let mut pods = Pods::new(&name, selector, &format!("amd-gpu-operator-{account}"))
            .on_nodes(self.node_label, &placement::id(stack.key))
            .pull_secrets(pull_secrets(stack, config, operand.image_registry_secret.as_ref(), self.field)?)
            .container(main.privileged());
        let mut tolerations = tolerations.to_vec();
        if config.managed_driver().is_some() {
            // They return under the taint, as they are what shows that the new driver works.
            tolerations.push(tolerating(driver::TAINT, None));
            pods = pods.on_nodes(&driver::labels::ready(&driver::labels::stem(stack.key)), "");
        }
        pods.spec.tolerations = pod::non_empty(tolerations);
        let Some(policy) = &operand.upgrade_policy else { return Ok(pods) };
        let (strategy, limit) =
            (policy.upgrade_strategy.unwrap_or_default(), policy.max_unavailable.unwrap_or(1));
        if strategy == UpdateStrategy::RollingUpdate && limit < 1 {
            let field = format!("{}.upgradePolicy.maxUnavailable", self.field);
            return Err(Problem::invalid(&field, "must be at least 1"));
        }
        Ok(pods.updated(strategy, Some(IntOrString::Int(limit))))
    }
}

/// The common ones, and that of the spec's section `field`.
pub fn pull_secrets<'c>(
    stack: &Stack,
    config: &'c Config,
    own: Option<&'c NameRef>,
    field: &str,
) -> Result<Vec<&'c str>, Problem> {
    let mut names = Vec::new();
    for secret in config.spec.common_config.iter().flat_map(|common| &common.image_registry_secrets) {
        names.extend(existing(stack, Kind::Secret, Some(secret), "commonConfig.imageRegistrySecrets")?);
    }
    names.extend(existing(stack, Kind::Secret, own, &format!("{field}.imageRegistrySecret"))?);
    Ok(names)
}

/// Holds the pods back until the kernel has the module that this type of driver uses.
pub fn after_driver(pods: Pods, config: &Config, driver_type: DriverType) -> Pods {
    let signs: &[&str] = match driver_type {
        DriverType::Container => &["class/kfd", "module/amdgpu/drivers"],
        DriverType::VfPassthrough => &["module/gim/drivers"],
        DriverType::PfPassthrough => return pods,
    };
    let image = config.spec.common_config.as_ref().and_then(|common| non_empty(&common.init_container_image));
    let gate = Container::new("driver-init", image.unwrap_or("busybox:1.36"))
        .privileged()
        .command(["sh", "-c", &literal(include_str!("wait-for-driver.sh")), "wait-for-driver"])
        .args(signs.iter().map(|sign| format!("/host-sys/{sign}")))
        .mount(Volume::directory("host-sys", "/sys").at("/host-sys").read_only());
    pods.init(gate)
}

/// The name in an optional reference, once the object is known to exist.
pub fn existing<'r>(
    stack: &Stack,
    kind: Kind,
    reference: Option<&'r NameRef>,
    field: &str,
) -> Result<Option<&'r str>, Problem> {
    let name = reference.and_then(NameRef::name);
    name.map(|name| stack.source(kind, name, field).map(|_| name)).transpose()
}

//! A driver's settings, whichever resource they come from.

use serde_json::Value;

use super::Role;
use crate::api::common::non_empty;
use crate::api::nvidia::{
    ClusterPolicySpec, DaemonSets, DriverInstall, DriverManager, DriverType, KernelModuleType,
    NvidiaDriverSpec, Operand, Sidecar,
};
use crate::fleet::Kind;
use crate::nvidia::cluster_policy::uses_nvidia_drivers;
use crate::nvidia::context::{gpu_toleration, is_asked_for, is_on};
use crate::nvidia::image::{self, field_of};
use crate::stack::Problem;

pub struct Settings<'a> {
    pub role: Role,
    /// Where the driver's fields and its manager's are in the spec.
    pub section: &'static str,
    pub manager_section: &'static str,
    /// The type and UID of the NVIDIADriver that these come from.
    pub nvidia_driver: Option<(DriverType, &'a str)>,
    /// For what holds on every node, such as host paths.
    pub cluster: &'a ClusterPolicySpec,
    pub common: DaemonSets,
    pub operand: &'a Operand,
    pub options: DriverInstall,
    pub security_context: &'a Option<Value>,
    pub precompiled: bool,
    pub gds: Option<&'a Sidecar>,
    pub gdrcopy: Option<&'a Sidecar>,
    pub repositories: Option<Source<'a>>,
    pub certificates: Option<Source<'a>>,
    pub module_options: Option<Source<'a>>,
    pub topology: Option<Source<'a>>,
    pub licence: Option<Source<'a>>,
    pub licence_token: bool,
    pub secret_env: Option<Source<'a>>,
}

/// A user's ConfigMap or Secret, and the field that names it.
pub struct Source<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub field: &'static str,
}

fn config_map<'a>(name: &'a Option<String>, field: &'static str) -> Option<Source<'a>> {
    Some(Source { kind: Kind::ConfigMap, name: non_empty(name)?, field })
}

fn secret<'a>(name: &'a Option<String>, field: &'static str) -> Option<Source<'a>> {
    Some(Source { kind: Kind::Secret, ..config_map(name, field)? })
}

fn enabled(sidecar: &Sidecar) -> Option<&Sidecar> {
    Some(sidecar).filter(|sidecar| sidecar.enabled == Some(true))
}

impl<'a> Settings<'a> {
    /// One for each driver that the policy has switched on.
    pub fn of_cluster_policy(spec: &'a ClusterPolicySpec) -> impl Iterator<Item = Self> {
        let ClusterPolicySpec { driver, vgpu_manager: vgpu, vfio_manager: vfio, .. } = spec;
        let managed_by =
            |manager: &DriverManager| DriverInstall { manager: manager.clone(), ..Default::default() };
        let sandbox = spec.sandbox_workloads.enabled == Some(true);
        let gpu =
            (is_on(&driver.operand) && !uses_nvidia_drivers(spec)).then(|| Self::of_driver_section(spec));
        let vgpu = (sandbox && is_asked_for(&vgpu.operand)).then(|| Self {
            options: managed_by(&vgpu.driver_manager),
            module_options: config_map(
                &vgpu.kernel_module_config.name,
                "vgpuManager.kernelModuleConfig.name",
            ),
            ..Self::plain(Role::VgpuHost, ["vgpuManager", "vgpuManager.driverManager"], &vgpu.operand, spec)
        });
        let vfio = (sandbox && is_asked_for(&vfio.operand)).then(|| Self {
            options: managed_by(&vfio.driver_manager),
            ..Self::plain(Role::Vfio, ["vfioManager", "vfioManager.driverManager"], &vfio.operand, spec)
        });
        [gpu, vgpu, vfio].into_iter().flatten()
    }

    fn of_driver_section(spec: &'a ClusterPolicySpec) -> Self {
        let driver = &spec.driver;
        let (options, licensing) = (&driver.install, &driver.licensing_config);
        let precompiled = driver.use_precompiled == Some(true);
        let to_build = |source: Option<Source<'a>>| source.filter(|_| !precompiled);
        Self {
            options: options.clone(),
            security_context: &driver.security_context,
            precompiled,
            gds: enabled(&spec.gds),
            gdrcopy: enabled(&spec.gdrcopy),
            repositories: to_build(config_map(
                &driver.repo_config.config_map_name,
                "driver.repoConfig.configMapName",
            )),
            certificates: to_build(config_map(&options.cert_config.name, "driver.certConfig.name")),
            module_options: config_map(&options.kernel_module_config.name, "driver.kernelModuleConfig.name"),
            topology: config_map(&driver.virtual_topology.config, "driver.virtualTopology.config"),
            licence: secret(&licensing.secret_name, "driver.licensingConfig.secretName")
                .or(config_map(&licensing.config_map_name, "driver.licensingConfig.configMapName")),
            licence_token: licensing.nls_enabled == Some(true),
            secret_env: secret(&options.secret_env, "driver.secretEnv"),
            ..Self::plain(Role::Gpu, ["driver", "driver.manager"], &driver.operand, spec)
        }
    }

    pub fn of_nvidia_driver(
        spec: &'a NvidiaDriverSpec,
        uid: &'a str,
        cluster: &'a ClusterPolicySpec,
    ) -> Self {
        let (options, licensing) = (&spec.install, &spec.licensing_config);
        let driver_type = spec.driver_type.unwrap_or_default();
        let role = if driver_type == DriverType::VgpuHostManager { Role::VgpuHost } else { Role::Gpu };
        let precompiled = spec.use_precompiled == Some(true);
        let to_build = |source: Option<Source<'a>>| source.filter(|_| !precompiled);
        Self {
            nvidia_driver: Some((driver_type, uid)),
            common: DaemonSets {
                labels: spec.labels.clone(),
                annotations: spec.annotations.clone(),
                tolerations: spec.tolerations.iter().cloned().chain([gpu_toleration()]).collect(),
                priority_class_name: spec.priority_class_name.clone(),
                pod_security_context: spec.pod_security_context.clone(),
                ..Default::default()
            },
            options: options.clone(),
            precompiled,
            gds: enabled(&spec.gds),
            gdrcopy: enabled(&spec.gdrcopy),
            repositories: to_build(config_map(&spec.repo_config.name, "repoConfig.name")),
            certificates: to_build(config_map(&options.cert_config.name, "certConfig.name")),
            module_options: config_map(&options.kernel_module_config.name, "kernelModuleConfig.name"),
            topology: config_map(&spec.virtual_topology_config.name, "virtualTopologyConfig.name"),
            licence: secret(&licensing.secret_name, "licensingConfig.secretName")
                .or(config_map(&licensing.name, "licensingConfig.name")),
            licence_token: licensing.nls_enabled != Some(false),
            secret_env: secret(&options.secret_env, "secretEnv"),
            ..Self::plain(role, ["", "manager"], &spec.operand, cluster)
        }
    }

    fn plain(
        role: Role,
        [section, manager_section]: [&'static str; 2],
        operand: &'a Operand,
        cluster: &'a ClusterPolicySpec,
    ) -> Self {
        Self {
            role,
            section,
            manager_section,
            nvidia_driver: None,
            cluster,
            common: cluster.daemonsets.clone(),
            operand,
            options: DriverInstall::default(),
            security_context: &None,
            precompiled: false,
            gds: None,
            gdrcopy: None,
            repositories: None,
            certificates: None,
            module_options: None,
            topology: None,
            licence: None,
            licence_token: false,
            secret_env: None,
        }
    }

    /// The older switch counts only where the newer field leaves the choice open.
    pub fn module_type(&self) -> KernelModuleType {
        match self.options.kernel_module_type.unwrap_or_default() {
            KernelModuleType::Auto if self.options.use_open_kernel_modules == Some(true) => {
                KernelModuleType::Open
            }
            chosen => chosen,
        }
    }

    /// What takes the place of `init`, if anything. An NVIDIADriver's arguments follow that word.
    pub fn args(&self) -> Vec<String> {
        let given = &self.operand.args;
        let init = (self.nvidia_driver.is_some() && !given.is_empty()).then(|| "init".to_owned());
        init.into_iter().chain(given.iter().cloned()).collect()
    }

    pub fn rdma(&self) -> bool {
        self.options.rdma.enabled == Some(true)
    }

    pub fn host_mofed(&self) -> bool {
        self.rdma() && self.options.rdma.use_host_mofed == Some(true)
    }

    /// Refuses combinations that cannot work.
    pub fn check(&self) -> Result<(), Problem> {
        let field = |name| field_of(self.section, name);
        for (name, sidecar) in [("gds.enabled", self.gds), ("gdrcopy.enabled", self.gdrcopy)] {
            if self.precompiled && sidecar.is_some() {
                let cause = format!("cannot be true while spec.{} is true", field("usePrecompiled"));
                return Err(Problem::invalid(name, cause));
            }
        }
        if let Some(gds) = self.gds
            && self.module_type() == KernelModuleType::Proprietary
            && !image::GDS.with(&gds.image, "gds")?.is_in([0, 0, 0]..[2, 17, 5])
        {
            let cause = format!(
                "from 2.17.5 needs open modules, but spec.{} is proprietary",
                field("kernelModuleType")
            );
            return Err(Problem::invalid("gds.version", cause));
        }
        Ok(())
    }
}

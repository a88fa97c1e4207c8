//! The pod that installs the vGPU host driver, which NVIDIA calls the vGPU manager.

use super::parts::os_release;
use super::{Target, files, openshift};
use crate::nvidia::container::Steps;
use crate::stack::Problem;
use crate::stack::pod::{Pods, Volume};

pub fn pods(target: &Target) -> Result<Pods, Problem> {
    let main = target
        .installer("nvidia-vgpu-manager-ctr")
        .mount(os_release())
        .mount(Volume::directory("vfio", "/dev/vfio"))
        .mount(Volume::directory("cgroup", "/sys/fs/cgroup"));
    let main = files::for_driver(target, openshift::installer(target, main)?)?;
    let mut pods = target
        .pods("nvidia-vgpu-manager")
        .init(target.manager(|manager| manager)?)
        .container(main.user_env(&target.settings.operand.env));
    (pods.spec.host_pid, pods.spec.host_ipc) = (Some(true), Some(true));
    pods.spec.termination_grace_period_seconds = Some(120);
    Ok(pods)
}

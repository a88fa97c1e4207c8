//! The pod that binds a node's GPUs to vfio-pci, so that virtual machines can have them whole.

use super::Target;
use crate::nvidia::container::{Steps, privileged, small_helper};
use crate::nvidia::{host, releases, script};
use crate::stack::Problem;
use crate::stack::pod::{Pods, Volume};

const NAME: &str = "nvidia-vfio-manager";

pub fn pods(target: &Target) -> Result<Pods, Problem> {
    let main = privileged(NAME, target.image)
        .sharing_files()
        .env("HOST_ROOT", "/host")
        .mount(host::sys())
        .mount(Volume::directory("host-lib-modules", "/lib/modules").read_only())
        .mount(target.host().root())
        .resources(&small_helper());
    let main = if releases::has_vfio_program(target.image) {
        main.command(script::command(&[script::VFIO_BIND, script::IDLE])).before_stop(&[
            "vfio-manage",
            "unbind",
            "--all",
        ])
    } else {
        main.command(script::command(&[script::VFIO_SYSFS, script::IDLE]).into_iter().chain(["bind".into()]))
            .before_stop(&["sh", "-c", &script::text(&[script::VFIO_SYSFS]), "sh", "unbind"])
    };
    Ok(Pods::new(target.family, &[("name", NAME)], NAME)
        .init(target.manager(|manager| manager)?)
        .container(main.configured(target.settings.operand)))
}

//! The label by which a person starts a node's upgrade, and which otherwise follows the pin.

use gpu_operator::fleet::{Key, Kind, Object, Source};
use gpu_operator::stack::{DriverIdentity, to_json};
use serde_json::Value;

use crate::world::{NAMESPACE, World};

const PIN: &str = "gpu-operator.dev/amd-driver";
const VERSION: &str = "kmm.node.kubernetes.io/version-module.gpus.default";
const REQUESTED: &str = "gpu-operator.dev/amd-upgrade-requested";

/// A DaemonSet named after each version, and a node on `pin`. The policy wants the last.
fn pinned_to(pin: &str) -> World {
    let mut world = World::with("{}");
    world.os("gpu-1", "Ubuntu 22.04.5 LTS", "5.15.0-119-generic");
    for version in ["6.4.1", "7.0.2"] {
        world.config("default", &format!("driver: {{enable: true, image: own/amdgpu, version: {version}}}"));
        let identity = to_json(&world.stack("default").drivers[0].identity).to_string();
        let object = Object {
            annotations: [(DriverIdentity::ANNOTATION.into(), identity)].into(),
            ..Object::default()
        };
        world.fleet.objects.observe(Key::new(Kind::DaemonSet, NAMESPACE, version), 1, object, Source::Watch);
    }
    world.node("gpu-1", &[(PIN, pin)]);
    assert_eq!(world.marks("gpu-1")[VERSION], pin);
    world
}

#[test]
fn setting_it_to_the_wanted_version_asks_for_an_upgrade() {
    let mut world = pinned_to("6.4.1");
    world.node("gpu-1", &[(VERSION, "7.0.2")]);
    assert_eq!(world.marks("gpu-1")[REQUESTED], "true");
}

#[test]
fn a_pin_that_moves_away_from_the_wanted_version_asks_for_nothing() {
    let mut world = pinned_to("7.0.2");
    world.node("gpu-1", &[(PIN, "6.4.1")]);
    let marks = world.marks("gpu-1");
    assert_eq!((&marks[VERSION], &marks[REQUESTED]), (&"6.4.1".into(), &Value::Null));
}

//! What a build takes from OpenShift: its compiler, its proxy, and access to registries.

use serde_json::json;

use super::{HOME, Target};
use crate::fleet::{Fleet, Kind};
use crate::stack::from_json;
use crate::stack::pod::{Container, Volume};

const OWN_REGISTRY: &str = "image-registry.openshift-image-registry.svc:5000";
const TRUSTED_CA: &str = "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem";

/// The stream has a tag for each build of CoreOS, which is a word of the node's `osImage`.
pub fn toolkit_image(target: &Target) -> Result<String, String> {
    let fleet = target.stack.fleet;
    let found = fleet.openshift(Kind::ImageStream).and_then(|stream| {
        (fleet.nodes.iter().map(|(_, node)| &node.system))
            .filter(|system| system.kernel_version == target.kernel)
            .find_map(|system| system.os_image.split(' ').find_map(|word| stream.images.get(word)))
    });
    let missing = "the ImageStream openshift/driver-toolkit has no tag for this build of CoreOS";
    found.cloned().ok_or_else(|| missing.into())
}

pub fn proxy(fleet: &Fleet) -> Vec<(&'static str, &str)> {
    let variables = fleet.openshift(Kind::Proxy).into_iter().flat_map(|proxy| &proxy.proxy);
    variables.map(|(name, value)| (*name, value.as_str())).collect()
}

/// Lets the build pull as its node does, which the Driver Toolkit needs, and push to the cluster's own registry.
pub fn with_cluster_access(build: Container) -> Container {
    let file = |name, path| Volume::host(name, path).of_type("File").read_only();
    let mut token = Volume::empty_dir("account", &format!("{HOME}/account")).read_only();
    token.source = from_json(
        &json!({"name": "account", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}),
    );
    let pull_secret = format!("{HOME}/credentials/node/.dockerconfigjson");
    build
        .mount(file("node-pull-secret", "/var/lib/kubelet/config.json").at(&pull_secret))
        .mount(file("node-mirrors", "/etc/containers/registries.conf"))
        .mount(Volume::created_directory("node-registry-cas", "/etc/docker/certs.d").read_only())
        .mount(file("node-cas", TRUSTED_CA))
        .env("TRUSTED_CA", TRUSTED_CA)
        .mount(token)
        .env("ACCOUNT_REGISTRY", OWN_REGISTRY)
}

//! Image references: the built-in ones, and how a spec's three parts change them.

use std::fmt;
use std::ops::Range;

use crate::api::common::non_empty;
use crate::api::nvidia::Image;
use crate::stack::Problem;

pub struct BuiltIn {
    pub repository: &'static str,
    pub name: &'static str,
    pub version: &'static str,
}

pub const NVIDIA: &str = "nvcr.io/nvidia";
pub const CLOUD_NATIVE: &str = "nvcr.io/nvidia/cloud-native";
pub const K8S: &str = "nvcr.io/nvidia/k8s";

// Those of drivers, and those that several files need. Any other is in its operand's file.
pub const VALIDATOR: BuiltIn = built_in(NVIDIA, "gpu-operator", "v26.7.0");
pub const DRIVER: BuiltIn = built_in(NVIDIA, "driver", "595.91.07");
pub const DRIVER_MANAGER: BuiltIn = built_in(CLOUD_NATIVE, "k8s-driver-manager", "v0.12.0");
pub const GDS: BuiltIn = built_in(CLOUD_NATIVE, "nvidia-fs", "2.29.4");
pub const GDRCOPY: BuiltIn = built_in(CLOUD_NATIVE, "gdrdrv", "v2.6");
pub const TOOLKIT: BuiltIn = built_in(K8S, "container-toolkit", "v1.20.0");
pub const DEVICE_PLUGIN: BuiltIn = built_in(NVIDIA, "k8s-device-plugin", "v0.20.0");
pub const DCGM: BuiltIn = built_in(CLOUD_NATIVE, "dcgm", "4.6.0-1-ubuntu24.04");
/// Its licence has each user build it.
pub const VGPU_MANAGER: BuiltIn = built_in("", "vgpu-manager", "");
pub const CC_MANAGER: BuiltIn = built_in(CLOUD_NATIVE, "k8s-cc-manager", "v0.4.3");

pub const fn built_in(repository: &'static str, name: &'static str, version: &'static str) -> BuiltIn {
    BuiltIn { repository, name, version }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// Everything before the version.
    pub path: String,
    /// A tag, or a digest.
    pub version: String,
    pub pull_policy: &'static str,
    pub pull_secrets: Vec<String>,
}

impl BuiltIn {
    /// `section` is the path of `given` in the spec.
    pub fn with(&self, given: &Image, section: &str) -> Result<Reference, Problem> {
        self.with_version(given, section, self.version)
    }

    /// Like [`Self::with`], with another version for a spec that names none.
    pub fn with_version(&self, given: &Image, section: &str, unset: &str) -> Result<Reference, Problem> {
        let invalid = |field, cause: String| Problem::invalid(&field_of(section, field), cause);
        let (repository, version) = (non_empty(&given.repository), non_empty(&given.version));
        // The API server fills this in for an NVIDIADriver, whatever its repository and type.
        let image =
            non_empty(&given.image).filter(|image| *image != "nvcr.io/nvidia/driver").unwrap_or(self.name);
        let (name, own_version) = split_version(image);
        if own_version.is_some() && (repository.is_some() || version.is_some()) {
            let cause = format!("{image:?} is a whole reference, so repository and version must be unset");
            return Err(invalid("image", cause));
        }
        let path = match repository {
            Some(repository) => format!("{}/{name}", repository.trim_end_matches('/')),
            None if own_version.is_some() || name.contains('/') => name.to_owned(),
            None if self.repository.is_empty() => return Err(invalid("repository", NONE_BUILT_IN.into())),
            None => format!("{}/{name}", self.repository),
        };
        let version = own_version.or(version).unwrap_or(unset);
        if version.is_empty() {
            return Err(invalid("version", NONE_BUILT_IN.into()));
        }
        for (field, text, punctuation) in [
            ("image", name, "._-/:"),
            ("repository", &path, "._-/:[]"),
            ("version", version.strip_prefix(DIGEST).unwrap_or(version), "._-"),
        ] {
            if !text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c)) {
                return Err(invalid(field, format!("{text:?} cannot be part of an image reference")));
            }
        }
        let pull_policy = match given.image_pull_policy.as_deref() {
            Some("Always") => "Always",
            Some("Never") => "Never",
            _ => "IfNotPresent",
        };
        Ok(Reference {
            path,
            version: version.into(),
            pull_policy,
            pull_secrets: given.image_pull_secrets.clone(),
        })
    }
}

const DIGEST: &str = "sha256:";
const NONE_BUILT_IN: &str = "must be set, since NVIDIA publishes no such image";

/// A colon before the last slash belongs to the registry's port.
fn split_version(image: &str) -> (&str, Option<&str>) {
    let tagged = || image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    image.split_once('@').or_else(tagged).map_or((image, None), |(name, version)| (name, Some(version)))
}

/// An NVIDIADriver has at the top of its spec what a ClusterPolicy has under `driver`.
pub fn field_of(section: &str, field: &str) -> String {
    if section.is_empty() { field.into() } else { format!("{section}.{field}") }
}

impl Reference {
    pub fn is_digest(&self) -> bool {
        self.version.starts_with(DIGEST)
    }

    /// For images that are built for each OS. A digest already names one build.
    pub fn built_for(mut self, target: &str) -> Self {
        if !self.is_digest() {
            self.version = format!("{}-{target}", self.version);
        }
        self
    }

    /// Whether the tag starts with one of these versions.
    pub fn is_in(&self, versions: Range<[u32; 3]>) -> bool {
        let number = self.version.trim_start_matches('v').split('-').next().unwrap_or_default();
        let parts: Result<Vec<u32>, _> = number.split('.').map(str::parse).collect();
        parts
            .ok()
            .and_then(|parts| parts.try_into().ok())
            .is_some_and(|version: [u32; 3]| versions.contains(&version))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}{}", self.path, if self.is_digest() { '@' } else { ':' }, self.version)
    }
}

//! A revision: one installable driver for a pool, as a policy wants it and as a DaemonSet stores it.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::DaemonSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Problem, Stack, bounded_name, to_json};
use crate::fleet::{Fleet, Key, Kind, Object, digest, mounted_sources};

/// Raising it gives every driver a new revision, and so restarts them all.
const HASH_VERSION: u32 = 1;

/// Stored on the revision's DaemonSet, as JSON under [`Self::ANNOTATION`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DriverIdentity {
    pub vendor: String,
    /// The vendor's name for this pool's DaemonSet.
    pub family: String,
    /// What the image depends on: the OS release, and the kernel if it is precompiled.
    pub pool: String,
    pub version: String,
    pub image: String,
    pub revision: String,
}

/// That a revision has worked on a node, as JSON under [`Self::ANNOTATION`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub revision: String,
    /// Higher for the revision that was proven later.
    pub sequence: u64,
}

impl DriverIdentity {
    pub const ANNOTATION: &str = "gpu-operator.dev/driver";

    /// Whether this is a driver's DaemonSet, even if its identity cannot be read.
    pub fn is_on(object: &Object) -> bool {
        object.annotation(Self::ANNOTATION).is_some()
    }
}

impl Proof {
    pub const ANNOTATION: &str = "gpu-operator.dev/proven";
}

/// The revision that a policy wants for a pool.
#[derive(Clone, Debug)]
pub struct Driver {
    pub identity: DriverIdentity,
    /// The DaemonSet, short of its name, owners and pin.
    pub body: Value,
    pub mounts: Vec<Mount>,
    /// The variables of its main container that the user set.
    pub user_variables: Vec<String>,
    /// The policy names no version, so no working node is moved to another.
    pub version_is_unset: bool,
    /// The pod spec on which the user's `validationJob` is built: it has one container, and
    /// whatever gives that container the node's GPUs without requesting them.
    pub test_pod: Value,
    pub test_annotations: BTreeMap<String, String>,
    /// The spec of a pod that reboots its node, if that still has the boot ID that is added to its arguments.
    pub reboot_pod: Option<Value>,
    /// The spec of a pod that builds the image and pushes it, unless the registry has it.
    pub build_pod: Option<Value>,
}

/// A user's ConfigMap or Secret, and the immutable copy that a revision mounts in its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Mount {
    pub source: Key,
    pub digest: String,
    pub copy: Key,
    pub vendor: String,
}

impl Mount {
    /// Marks a copy. The value is the vendor.
    pub const ANNOTATION: &str = "gpu-operator.dev/copy";
}

impl Driver {
    /// `identity.revision` is worked out here. `install` holds what the user set that affects the
    /// install, and neither built-in defaults nor unset fields: a later release must get the same
    /// hash from the same policy. `render` gets the revision and returns the DaemonSet; its pods
    /// select the vendor's gate and nothing else, and are anti-affine to other driver pods.
    pub fn new(
        stack: &Stack,
        mut identity: DriverIdentity,
        install: &Value,
        test_pod: Value,
        render: impl Fn(&str) -> Result<DaemonSet, Problem>,
    ) -> Result<Self, Problem> {
        let mut mounts = Vec::new();
        for (kind, name) in mounted_sources(&mut to_json(render("")?)) {
            let source = Key::new(kind, stack.namespace, name);
            let missing = || {
                Problem::missing(
                    source.clone(),
                    None,
                    format!("the driver mounts {source}, which does not exist"),
                )
            };
            let digest = stack.fleet.objects.get(&source).ok_or_else(missing)?.digest.clone();
            let copy = Key::new(kind, stack.namespace, &bounded_name(name, &format!("-{}", &digest[..10])));
            mounts.push(Mount { source, digest, copy, vendor: identity.vendor.clone() });
        }
        mounts.sort_by(|a, b| a.source.cmp(&b.source));
        mounts.dedup();
        let contents: Vec<_> = mounts.iter().map(|mount| &mount.digest).collect();
        identity.revision = digest(&(HASH_VERSION, &identity.pool, &identity.image, install, contents));

        let mut body = to_json(render(&identity.revision)?);
        stack.tolerate_our_taints(&mut body["spec"]["template"]["spec"]);
        for (kind, name) in mounted_sources(&mut body) {
            if let Some(mount) =
                mounts.iter().find(|mount| mount.source.kind == kind && mount.source.name == *name)
            {
                name.clone_from(&mount.copy.name);
            }
        }
        Ok(Self {
            identity,
            body,
            mounts,
            user_variables: Vec::new(),
            version_is_unset: false,
            test_pod,
            test_annotations: BTreeMap::new(),
            reboot_pod: None,
            build_pod: None,
        })
    }
}

/// A revision whose DaemonSet exists.
#[derive(Clone, Debug)]
pub struct StoredDriver<'a> {
    pub key: &'a Key,
    pub object: &'a Object,
    pub identity: DriverIdentity,
    pub proof: Option<Proof>,
}

impl<'a> StoredDriver<'a> {
    pub fn all(fleet: &'a Fleet, vendor: &str) -> Vec<Self> {
        let read = |(key, object): (&'a Key, &'a Object)| {
            let identity: DriverIdentity =
                serde_json::from_str(object.annotation(DriverIdentity::ANNOTATION)?).ok()?;
            let proof = object.annotation(Proof::ANNOTATION).and_then(|text| serde_json::from_str(text).ok());
            (key.kind == Kind::DaemonSet && identity.vendor == vendor).then_some(Self {
                key,
                object,
                identity,
                proof,
            })
        };
        fleet.objects.iter().filter_map(read).collect()
    }

    /// Where this revision stands among the proven ones, if it is one.
    pub fn proven(&self) -> Option<u64> {
        self.proof
            .as_ref()
            .filter(|proof| proof.revision == self.identity.revision)
            .map(|proof| proof.sequence)
    }

    /// The version for a policy that names none: the one that its nodes already have, so that a
    /// new built-in default never moves a running fleet. `None` when nothing has worked yet.
    pub fn fleet_version(stored: Vec<Self>, family: &str, pool: &str) -> Option<String> {
        let proven = stored.into_iter().filter(|stored| stored.proven().is_some());
        let closest = proven.max_by_key(|stored| {
            (stored.identity.family == family, stored.identity.pool == pool, stored.proven())
        });
        closest.map(|stored| stored.identity.version)
    }
}

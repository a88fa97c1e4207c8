//! How objects are named.

use std::fmt;

/// Every kind that the operator reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    ClusterPolicy,
    NvidiaDriver,
    DeviceConfig,
    Namespace,
    RuntimeClass,
    ConfigMap,
    Secret,
    Service,
    ServiceMonitor,
    DaemonSet,
    RemediationWorkflowStatus,
    Node,
    Pod,
    Lease,
    Event,
    ClusterVersion,
    Proxy,
    ImageStream,
}

impl Kind {
    const fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::ClusterPolicy => ("nvidia.com/v1", "ClusterPolicy", "clusterpolicies"),
            Self::NvidiaDriver => ("nvidia.com/v1alpha1", "NVIDIADriver", "nvidiadrivers"),
            Self::DeviceConfig => ("amd.com/v1alpha1", "DeviceConfig", "deviceconfigs"),
            Self::Namespace => ("v1", "Namespace", "namespaces"),
            Self::RuntimeClass => ("node.k8s.io/v1", "RuntimeClass", "runtimeclasses"),
            Self::ConfigMap => ("v1", "ConfigMap", "configmaps"),
            Self::Secret => ("v1", "Secret", "secrets"),
            Self::Service => ("v1", "Service", "services"),
            Self::ServiceMonitor => ("monitoring.coreos.com/v1", "ServiceMonitor", "servicemonitors"),
            Self::DaemonSet => ("apps/v1", "DaemonSet", "daemonsets"),
            Self::RemediationWorkflowStatus => {
                ("amd.com/v1alpha1", "RemediationWorkflowStatus", "remediationworkflowstatuses")
            }
            Self::Node => ("v1", "Node", "nodes"),
            Self::Pod => ("v1", "Pod", "pods"),
            Self::Lease => ("coordination.k8s.io/v1", "Lease", "leases"),
            Self::Event => ("v1", "Event", "events"),
            Self::ClusterVersion => ("config.openshift.io/v1", "ClusterVersion", "clusterversions"),
            Self::Proxy => ("config.openshift.io/v1", "Proxy", "proxies"),
            Self::ImageStream => ("image.openshift.io/v1", "ImageStream", "imagestreams"),
        }
    }

    pub const fn api_version(self) -> &'static str {
        self.names().0
    }

    pub const fn name(self) -> &'static str {
        self.names().1
    }

    pub const fn plural(self) -> &'static str {
        self.names().2
    }

    pub const fn is_policy(self) -> bool {
        matches!(self, Self::ClusterPolicy | Self::NvidiaDriver | Self::DeviceConfig)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: Kind,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// `namespace/name`, or the name alone when cluster-scoped.
    pub fn path(&self) -> String {
        match self.namespace.as_str() {
            "" => self.name.clone(),
            namespace => format!("{namespace}/{}", self.name),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.kind.name(), self.path())
    }
}

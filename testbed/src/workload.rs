//! Users' workloads, as JSON for [`Cluster::create`]. All are in the namespace `default`, and their pods have
//! the label `app=<name>` and the image `registry.example/workloads/<name>:v1`.

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Cluster, Vendor};

pub const NAMESPACE: &str = "default";
const HOSTNAME: &str = "kubernetes.io/hostname";

/// One GPU pod on each node, each with a ReplicaSet of its own: once evicted, it returns when its node does.
pub fn gpu_pods(name: &str, vendor: Vendor, nodes: &[impl AsRef<str>]) -> Vec<Value> {
    let replica_set = |node: &str| {
        let labels = json!({"app": name, "node": node});
        let mut spec = pod_spec(name, vendor);
        spec["nodeSelector"] = json!({HOSTNAME: node});
        json!({
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "metadata": {"name": format!("{name}-{node}"), "namespace": NAMESPACE},
            "spec": {
                "replicas": 1,
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": spec},
            },
        })
    };
    nodes.iter().map(|node| replica_set(node.as_ref())).collect()
}

/// A Job with one GPU pod on each of the nodes, which runs until [`Cluster::finish_pods`].
pub fn job(name: &str, vendor: Vendor, nodes: &[impl AsRef<str>]) -> Value {
    let nodes: Vec<_> = nodes.iter().map(AsRef::as_ref).collect();
    let labels = json!({"app": name});
    let mut spec = pod_spec(name, vendor);
    spec["restartPolicy"] = "Never".into();
    spec["affinity"] = json!({
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
            "nodeSelectorTerms": [{"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": nodes}]}],
        }},
        "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
            {"labelSelector": {"matchLabels": labels}, "topologyKey": HOSTNAME},
        ]},
    });
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {
            "parallelism": nodes.len(),
            "completions": nodes.len(),
            "backoffLimit": 1000,
            "template": {"metadata": {"labels": labels}, "spec": spec},
        },
    })
}

/// A pod with no GPU and no controller, bound to `node`.
pub fn bystander(node: &str, index: usize) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": format!("bystander-{node}-{index}"), "labels": {"app": "bystander"}},
        "spec": {"nodeName": node, "containers": [{"name": "main", "image": "registry.example/workloads/bystander:v1"}]},
    })
}

/// A PodDisruptionBudget over the pods of the workload `app`.
pub fn disruption_budget(name: &str, app: &str, max_unavailable: u32) -> Value {
    json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {"maxUnavailable": max_unavailable, "selector": {"matchLabels": {"app": app}}},
    })
}

fn pod_spec(name: &str, vendor: Vendor) -> Value {
    let image = format!("registry.example/workloads/{name}:v1");
    json!({"containers": [{"name": "main", "image": image, "resources": {"limits": {vendor.resource(): "1"}}}]})
}

impl Cluster {
    /// Creates [`gpu_pods`] and waits until they are Ready.
    pub async fn run_gpu_pods(&self, name: &str, vendor: Vendor, nodes: &[impl AsRef<str>]) -> Result<()> {
        self.create(gpu_pods(name, vendor, nodes)).await?;
        self.wait_for_ready_pods(NAMESPACE, &format!("app={name}"), nodes.len()).await
    }

    /// Creates a [`job`] and waits until its pods are Ready.
    pub async fn run_job(&self, name: &str, vendor: Vendor, nodes: &[impl AsRef<str>]) -> Result<()> {
        self.create([job(name, vendor, nodes)]).await?;
        self.wait_for_ready_pods(NAMESPACE, &format!("app={name}"), nodes.len()).await
    }

    /// Waits until exactly `count` of the selected pods are Ready and not terminating.
    pub async fn wait_for_ready_pods(&self, namespace: &str, selector: &str, count: usize) -> Result<()> {
        let pods = kube::Api::<crate::records::Pod>::namespaced(self.client(), namespace);
        let params = kube::api::ListParams::default().labels(selector);
        let ready = async || {
            let found = pods.list(&params).await?.iter().filter(|pod| pod.is_serving()).count();
            anyhow::ensure!(found == count, "there are {found}");
            Ok(true)
        };
        self.wait_for(&format!("{count} Ready pods with {selector} in {namespace}"), ready).await
    }
}

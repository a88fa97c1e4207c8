//! Reads users' pods, one node at a time.

use std::collections::BTreeSet;
use std::pin::pin;

use futures::{AsyncBufReadExt, TryStreamExt};
use jiff::Timestamp;
use kube::api::{GetParams, ListMeta, ListParams, WatchEvent, WatchParams};
use kube::core::Request;
use serde::Deserialize;
use serde_json::Value;

use super::client::{Client, Result, collection};
use crate::fleet::{GpuSigns, Key, Kind, RawWorkload, Survey};

/// A field selector.
pub const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";

#[derive(Deserialize)]
struct PodList {
    metadata: ListMeta,
    items: Vec<RawWorkload>,
}

fn all_pods() -> Request {
    collection(&Key::new(Kind::Pod, "", ""))
}

pub async fn take(
    client: &Client,
    signs: &GpuSigns,
    node: &str,
    node_version: u64,
    with_bystanders: bool,
) -> Result<Survey> {
    let asked_at = Timestamp::now();
    let on_node = format!("spec.nodeName={node},{UNFINISHED}");
    let list: PodList = client.send(all_pods().list(&ListParams::default().fields(&on_node))).await?;
    let survey = of_pods(client, signs, list.items, with_bystanders).await?;
    let resource_version = list.metadata.resource_version.unwrap_or_default();
    Ok(Survey { asked_at, node_version, resource_version, ..survey })
}

/// A survey of pods that have been listed already.
pub async fn of_pods(
    client: &Client,
    signs: &GpuSigns,
    listed: Vec<RawWorkload>,
    with_bystanders: bool,
) -> Result<Survey> {
    let mut pods = Vec::new();
    for pod in listed {
        let mut claims_gpu = false;
        for claim in pod.claims() {
            claims_gpu = claims_gpu || is_gpu_claim(client, signs, &pod.metadata.namespace, claim).await?;
        }
        pods.extend(Some(pod.classify(signs, claims_gpu)).filter(|pod| with_bystanders || pod.uses_gpu));
    }
    Ok(Survey { with_bystanders, pods, ..Survey::default() })
}

async fn is_gpu_claim(client: &Client, signs: &GpuSigns, namespace: &str, name: &str) -> Result<bool> {
    // Kubernetes 1.34 has the first, and 1.32 and 1.33 the second.
    for version in ["v1", "v1beta1"] {
        let claims =
            Request::new(format!("/apis/resource.k8s.io/{version}/namespaces/{namespace}/resourceclaims"));
        let claim: Value = match client.send(claims.get(name, &GetParams::default())).await {
            Err(error) if error.code() == Some(404) => continue,
            read => read?,
        };
        let mut devices =
            claim["status"]["allocation"]["devices"]["results"].as_array().into_iter().flatten();
        return Ok(
            devices.any(|device| device["driver"] == signs.dra_driver && device["adminAccess"] != true)
        );
    }
    // The safe guess about a claim that cannot be read.
    Ok(true)
}

/// Returns once these pods, listed at `resource_version`, are all gone or finished.
pub async fn departure(
    client: &Client,
    node: &str,
    resource_version: &str,
    mut uids: BTreeSet<String>,
) -> anyhow::Result<()> {
    let params = WatchParams::default().fields(&format!("spec.nodeName={node}")).disable_bookmarks();
    let stream = client.reader.request_stream(all_pods().watch(&params, resource_version)?).await?;
    let mut lines = pin!(stream.lines());
    while !uids.is_empty() {
        let line = lines.try_next().await?.ok_or(anyhow::anyhow!("the watch ended"))?;
        match serde_json::from_str::<WatchEvent<RawWorkload>>(&line)? {
            WatchEvent::Deleted(pod) => drop(uids.remove(&pod.metadata.uid)),
            WatchEvent::Modified(pod) if pod.is_finished() => drop(uids.remove(&pod.metadata.uid)),
            WatchEvent::Error(status) => return Err(status.into()),
            _ => {}
        }
    }
    Ok(())
}

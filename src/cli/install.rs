//! Where the operator runs and with which settings, as its Deployment shows.

use anyhow::Context;
use k8s_openapi::api::apps::v1::Deployment;
use kube::Resource;
use kube::api::ListParams;
use kube::core::Request;
use serde_json::Value;

use super::cluster::{Target, list};
use super::run::{DEFAULT_IMAGE, proxy};
use crate::VENDORS;
use crate::controller::client::Client;
use crate::fleet::Fleet;
use crate::stack::{STARTUP_TAINT, Site, Vendor};

const USUAL_NAMESPACE: &str = "gpu-operator";

/// The operator that serves one vendor, or the one that the chart's defaults would install.
pub struct Install {
    pub vendor: &'static Vendor,
    pub namespace: String,
    pub image: String,
    startup_taint: String,
    proxy: Vec<(&'static str, String)>,
    pub deployment: Option<Value>,
}

impl Install {
    pub fn assumed(target: &Target) -> Vec<Self> {
        VENDORS.iter().map(|vendor| Self::new(vendor, target, None)).collect()
    }

    /// One for each vendor, as each may have a release of its own.
    pub async fn find(client: &Client, target: &Target) -> anyhow::Result<Vec<Self>> {
        let ours = ListParams::default().labels("app.kubernetes.io/name=gpu-operator");
        let mut found = deployments(client, "", ours.clone()).await;
        // Someone who may read only one namespace names it.
        if let (Err(_), Some(namespace)) = (&found, &target.namespace) {
            found = deployments(client, namespace, ours).await;
        }
        let found = found?;
        let serving = |vendor: &Vendor| {
            let serves = |deployment: &&Value| {
                let vendors = flag(deployment, "--vendors");
                is_ours(deployment)
                    && vendors.is_none_or(|list| list.split(',').any(|name| name == vendor.name))
            };
            found.iter().find(serves).cloned()
        };
        Ok(VENDORS.iter().map(|vendor| Self::new(vendor, target, serving(vendor))).collect())
    }

    fn new(vendor: &'static Vendor, target: &Target, deployment: Option<Value>) -> Self {
        let found = deployment.as_ref().unwrap_or(&Value::Null);
        Self {
            vendor,
            namespace: found["metadata"]["namespace"].as_str().unwrap_or(assumed_namespace(target)).into(),
            image: variable(found, "OPERATOR_IMAGE").unwrap_or(DEFAULT_IMAGE.into()),
            startup_taint: flag(found, "--startup-taint").unwrap_or(STARTUP_TAINT).into(),
            proxy: proxy(|name| variable(found, name)),
            deployment,
        }
    }

    pub fn is_running(&self) -> bool {
        self.deployment.as_ref().is_some_and(|found| found["status"]["availableReplicas"].as_u64() > Some(0))
    }

    pub fn site<'a>(&'a self, fleet: &'a Fleet) -> Site<'a> {
        Site {
            fleet,
            namespace: &self.namespace,
            operator_image: &self.image,
            startup_taint: &self.startup_taint,
            proxy: &self.proxy,
        }
    }
}

/// The operator's namespace, where no Deployment shows it.
pub fn assumed_namespace(target: &Target) -> &str {
    target.namespace.as_deref().unwrap_or(USUAL_NAMESPACE)
}

pub async fn server_version(client: &Client) -> anyhow::Result<Value> {
    let request = http::Request::get("/version").body(Vec::new())?;
    client.send(Ok(request)).await.context("cannot reach the cluster")
}

pub async fn deployments(client: &Client, namespace: &str, params: ListParams) -> anyhow::Result<Vec<Value>> {
    let from = Request::new(Deployment::url_path(&(), Some(namespace).filter(|it| !it.is_empty())));
    list(client, from, params).await.context("cannot list deployments")
}

/// NVIDIA's Deployment has the same labels.
pub fn is_ours(deployment: &Value) -> bool {
    container(deployment)["args"][0] == "run" && variable(deployment, "OPERATOR_IMAGE").is_some()
}

pub fn container(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]["containers"][0]
}

fn flag<'a>(deployment: &'a Value, name: &str) -> Option<&'a str> {
    let mut args = container(deployment)["args"].as_array()?.iter().filter_map(Value::as_str);
    let rest = args.find_map(|arg| arg.strip_prefix(name))?;
    rest.strip_prefix('=').or_else(|| args.next())
}

fn variable(deployment: &Value, name: &str) -> Option<String> {
    let variable =
        container(deployment)["env"].as_array()?.iter().find(|variable| variable["name"] == name)?;
    // The kubelet reads `$$` as `$`.
    Some(variable["value"].as_str()?.replace("$$", "$"))
}

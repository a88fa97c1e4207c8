//! Requests to the API server by [`Key`], each with a deadline.

use std::time::Duration;

use kube::api::{ApiResource, GetParams, Patch, PatchParams, PostParams};
use kube::client::ClientBuilder;
use kube::client::retry::RetryPolicy;
use kube::core::{GroupVersion, Request};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tower::buffer::BufferLayer;
use tower::retry::RetryLayer;

use crate::fleet::{FIELD_MANAGER, Key, Kind};

const DEADLINE: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The API server answered, and not with success.
    #[error("{}", .0.message)]
    Refused(Box<kube::core::Status>),
    #[error("{0}")]
    Unanswered(String),
}

impl Error {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused(status) => Some(status.code),
            Self::Unanswered(_) => None,
        }
    }

    /// Whether a write that ended like this may have landed all the same.
    pub fn leaves_doubt(&self) -> bool {
        self.code().is_none_or(|code| code >= 500)
    }

    /// How long the API server asks to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        let Self::Refused(status) = self else { return None };
        let seconds = status.details.as_ref()?.retry_after_seconds;
        (seconds > 0).then(|| Duration::from_secs(seconds.into()))
    }

    /// Why a pod may not be evicted, if the error is about the pod and not about the way to it.
    pub fn eviction_refusal(&self) -> Option<&str> {
        let Self::Refused(status) = self else { return None };
        let mut causes = status.details.iter().flat_map(|details| &details.causes);
        match (causes.find(|cause| cause.reason == "DisruptionBudget"), status.code) {
            (Some(budget), _) => Some(&budget.message),
            // A pod with two budgets can never be evicted, and the API server says so with 500.
            (None, 500) if status.message.contains("PodDisruptionBudget") => Some(&status.message),
            // Webhooks refuse with any code, 429 included.
            (None, _) if status.message.contains("denied the request") => Some(&status.message),
            // The operator's own account lacks the right.
            (None, 403) if status.message.contains("cannot create resource") => None,
            (None, 401 | 408 | 429 | 500..) => None,
            (None, _) => Some(&status.message),
        }
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused(status),
            other => Self::Unanswered(format!("{:#}", anyhow::Error::new(other))),
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
type Built = std::result::Result<http::Request<Vec<u8>>, kube::core::request::Error>;

#[derive(Clone)]
pub struct Client {
    /// Tries again for a few seconds when the API server is too busy.
    pub reader: kube::Client,
    /// Never tries again: a write may be out of date by then, and a disruption budget refuses with 429.
    pub writer: kube::Client,
}

impl Client {
    pub async fn connect() -> anyhow::Result<Self> {
        Self::new(kube::Config::infer().await?)
    }

    pub fn new(mut config: kube::Config) -> anyhow::Result<Self> {
        // The default would retry for minutes, and hide that a watch is down.
        config.default_retry = false;
        let retries = RetryPolicy::new(Duration::from_millis(250), Duration::from_secs(2), 4, true)?;
        let reader = ClientBuilder::try_from(config.clone())?.with_layer(&BufferLayer::new(64));
        Ok(Self { reader: reader.with_layer(&RetryLayer::new(retries)).build(), writer: config.try_into()? })
    }

    pub async fn send<T: DeserializeOwned>(&self, request: Built) -> Result<T> {
        let request = request.map_err(kube::Error::BuildRequest)?;
        let reply = if request.method().is_safe() { &self.reader } else { &self.writer }.request(request);
        let late = |_| Error::Unanswered(format!("no answer within {} s", DEADLINE.as_secs()));
        Ok(tokio::time::timeout(DEADLINE, reply).await.map_err(late)??)
    }

    pub async fn get<T: DeserializeOwned>(&self, key: &Key) -> Result<T> {
        self.send(collection(key).get(&key.name, &GetParams::default())).await
    }

    pub async fn create<T: DeserializeOwned>(&self, key: &Key, body: &Value) -> Result<T> {
        let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false };
        self.send(collection(key).create(&params, body.to_string().into())).await
    }

    pub async fn apply<T: DeserializeOwned>(&self, key: &Key, body: &Value) -> Result<T> {
        self.send(collection(key).patch(
            &key.name,
            &PatchParams::apply(FIELD_MANAGER).force(),
            &Patch::Apply(body),
        ))
        .await
    }

    pub async fn merge<T: DeserializeOwned>(&self, key: &Key, patch: &Value) -> Result<T> {
        self.send(collection(key).patch(&key.name, &PatchParams::apply(FIELD_MANAGER), &Patch::Merge(patch)))
            .await
    }

    pub async fn merge_status<T: DeserializeOwned>(&self, key: &Key, patch: &Value) -> Result<T> {
        let params = PatchParams::apply(FIELD_MANAGER);
        self.send(collection(key).patch_subresource("status", &key.name, &params, &Patch::Merge(patch))).await
    }

    /// Deletes this very object. That it is gone already, or replaced, is no error.
    pub async fn delete(&self, key: &Key, uid: &str) -> Result<()> {
        let preconditions = kube::api::Preconditions { uid: Some(uid.into()), resource_version: None };
        let params = kube::api::DeleteParams::background().preconditions(preconditions);
        already_gone(self.send(collection(key).delete(&key.name, &params)).await)
    }

    pub async fn evict(&self, pod: &Key, uid: &str, dry_run: bool, grace_seconds: Option<u64>) -> Result<()> {
        let eviction = json!({
            "apiVersion": "policy/v1", "kind": "Eviction",
            "metadata": {"name": pod.name, "namespace": pod.namespace},
            "deleteOptions": {"preconditions": {"uid": uid}, "gracePeriodSeconds": grace_seconds},
        });
        let params = PostParams { dry_run, field_manager: None };
        let request =
            collection(pod).create_subresource("eviction", &pod.name, &params, eviction.to_string().into());
        already_gone(self.send(request).await)
    }
}

fn already_gone(result: Result<serde::de::IgnoredAny>) -> Result<()> {
    match result {
        Err(error) if !matches!(error.code(), Some(404 | 409)) => Err(error),
        _ => Ok(()),
    }
}

pub fn resource(kind: Kind) -> ApiResource {
    let version: GroupVersion = kind.api_version().parse().expect("our own API versions are well formed");
    ApiResource::from_gvk_with_plural(&version.with_kind(kind.name()), kind.plural())
}

/// The collection that holds `key`, or the whole cluster's if its namespace is empty.
pub fn collection(key: &Key) -> Request {
    let namespace = Some(key.namespace.as_str()).filter(|namespace| !namespace.is_empty());
    Request::new(<kube::api::DynamicObject as kube::Resource>::url_path(&resource(key.kind), namespace))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_that_is_about_the_pod_is_an_evictions() {
        let is_about_pod = |code: u16, message: &str| {
            let status = serde_json::from_value(json!({"code": code, "message": message})).unwrap();
            Error::Refused(status).eviction_refusal().is_some()
        };
        assert!(is_about_pod(403, r#"admission webhook "keep" denied the request"#));
        assert!(!is_about_pod(403, r#"User "operator" cannot create resource "pods/eviction""#));
        assert!(!is_about_pod(429, "Too many requests"));
    }
}

//! Keeps the fleet in step with the cluster: one watch for each kind and namespace.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ApiResource, ObjectMeta, PartialObjectMeta};
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Resource};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::Instant;

use super::client::{Error, resource};
use super::scope::{Scope, field_selector};
use super::{Shared, backoff};
use crate::fleet::{Gap, Kind, Node, Object, Pod, PodKey, Policy, Record, Seen, Source};

/// A page is held whole while it is parsed.
const PAGE_SIZE: u32 = 50;
/// Also how long a dead connection goes unnoticed.
const WATCH_SECONDS: u32 = 60;
/// After so many tries to resume a watch, the records are too old to plan on.
const RESUMPTIONS: u32 = 2;

#[derive(Default)]
pub struct Watches(BTreeMap<Scope, JoinHandle<()>>);

impl Watches {
    /// Starts and stops watches so that exactly these run.
    pub fn keep(&mut self, shared: &Rc<Shared>, scopes: &BTreeSet<Scope>) {
        for ((kind, namespace), task) in self.0.extract_if(.., |scope, _| !scopes.contains(scope)) {
            task.abort();
            shared.fleet.borrow_mut().forget(kind, &namespace);
        }
        for scope in scopes {
            self.0.entry(scope.clone()).or_insert_with(|| {
                shared.fleet.borrow_mut().gaps.insert(scope.clone(), Gap::Loading);
                let (shared, scope) = (shared.clone(), scope.clone());
                match scope.0 {
                    Kind::Node => spawn_local(follow::<Node>(shared, scope)),
                    Kind::Pod => spawn_local(follow::<(PodKey, Option<Pod>)>(shared, scope)),
                    kind if kind.is_policy() => spawn_local(follow::<Policy>(shared, scope)),
                    _ => spawn_local(follow::<Object>(shared, scope)),
                }
            });
        }
    }
}

async fn follow<R>(shared: Rc<Shared>, scope: Scope)
where
    R: Record + Clone + Debug + Send + 'static,
    Seen<R>: DeserializeOwned,
{
    let (kind, namespace) = (scope.0, scope.1.as_str());
    let mut failures = Failures::default();
    loop {
        let error = watch::<R>(&shared, &scope).await;
        let gap = match error.code() {
            Some(404) => Gap::NotInstalled,
            Some(403) => Gap::Denied(error.to_string()),
            _ => Gap::Loading,
        };
        if gap == Gap::NotInstalled {
            tracing::info!("{} is not installed; it will be noticed when it is", kind.name());
            shared.fleet.borrow_mut().forget(kind, namespace);
        } else if error.code() == Some(410) {
            tracing::info!("the watch on {} has expired; listing them again", kind.plural());
        } else {
            tracing::warn!("cannot watch {}: {error}", kind.plural());
        }
        shared.fleet.borrow_mut().gaps.insert(scope.clone(), gap.clone());
        shared.changed.notify_one();
        tokio::time::sleep(backoff(failures.add())).await;
        if gap == Gap::NotInstalled {
            await_crd(&shared, kind).await;
        }
    }
}

/// Lists and then watches, until an error that calls for starting afresh.
async fn watch<R>(shared: &Shared, (kind, namespace): &Scope) -> Error
where
    R: Record + Clone + Debug + Send + 'static,
    Seen<R>: DeserializeOwned,
{
    let (kind, client) = (*kind, shared.client.reader.clone());
    let api: Api<Watched<R>> = match namespace.as_str() {
        "" => Api::all_with(client, &resource(kind)),
        namespace => Api::namespaced_with(client, namespace, &resource(kind)),
    };
    let config = watcher::Config::default().timeout(WATCH_SECONDS).page_size(PAGE_SIZE);
    let config = watcher::Config { field_selector: field_selector(kind, &shared.namespace), ..config };
    let mut events = pin!(watcher(api, config));
    let (mut listing, mut failures) = (true, Failures::default());
    loop {
        // The watcher gives its list requests no deadline of their own.
        let patience = if listing { Duration::from_secs(WATCH_SECONDS.into()) } else { Duration::MAX };
        let event = match tokio::time::timeout(patience, events.next()).await {
            Ok(Some(Ok(event))) => event,
            Ok(Some(Err(error))) => {
                let skips_event = matches!(error, watcher::Error::WatchFailed(kube::Error::SerdeError(_)));
                let (error, count) = (cause(error), failures.add());
                if listing
                    || skips_event
                    || count > RESUMPTIONS
                    || matches!(error.code(), Some(403 | 404 | 410))
                {
                    return error;
                }
                tracing::warn!("the watch on {} broke off: {error}", kind.plural());
                tokio::time::sleep(backoff(count)).await;
                continue;
            }
            Ok(None) | Err(_) => return Error::Unanswered("the list made no progress".into()),
        };
        let mut fleet = shared.fleet.borrow_mut();
        let changed = match event {
            Event::Init => {
                listing = true;
                // A denial stands while it is retried, so that it holds up no other namespace.
                let denial = fleet.gap(kind, namespace).filter(|gap| matches!(gap, Gap::Denied(_))).cloned();
                fleet.begin_relist(kind, namespace);
                fleet.gaps.extend(denial.map(|denial| ((kind, namespace.clone()), denial)));
                false
            }
            Event::InitApply(watched) | Event::Apply(watched) => {
                R::observe(&mut fleet, kind, watched.seen, Source::Watch)
            }
            Event::Delete(watched) => R::observe_deletion(&mut fleet, kind, &watched.seen),
            Event::InitDone => {
                listing = false;
                fleet.end_relist(kind, namespace);
                true
            }
        };
        if changed && !listing {
            shared.changed.notify_one();
        }
    }
}

/// Counts the failures in a row. A quiet watch has no success to show, so a quiet minute ends the row.
#[derive(Default)]
struct Failures(Option<(u32, Instant)>);

impl Failures {
    fn add(&mut self) -> u32 {
        let recent = self.0.filter(|(_, last)| last.elapsed().as_secs() < WATCH_SECONDS.into());
        self.0.insert((recent.map_or(1, |(count, _)| count.saturating_add(1)), Instant::now())).0
    }
}

fn cause(error: watcher::Error) -> Error {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => error.into(),
        WatchError(status) => Error::Refused(status),
        other => Error::Unanswered(other.to_string()),
    }
}

/// Returns once the kind's CRD exists, or on any error, after which the caller simply tries again.
async fn await_crd(shared: &Shared, kind: Kind) {
    let api = Api::<PartialObjectMeta<CustomResourceDefinition>>::all(shared.client.reader.clone());
    let name = format!("metadata.name={}.{}", kind.plural(), resource(kind).group);
    let mut events = pin!(watcher(api, watcher::Config::default().fields(&name)));
    while let Some(Ok(Event::Init | Event::InitDone | Event::Delete(_))) = events.next().await {}
}

/// A record dressed as a resource, which is what kube's watcher takes.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Seen<R>", bound = "Seen<R>: Deserialize<'de>")]
struct Watched<R> {
    metadata: ObjectMeta,
    seen: Seen<R>,
}

impl<R> From<Seen<R>> for Watched<R> {
    fn from(seen: Seen<R>) -> Self {
        let resource_version = Some(seen.resource_version.to_string());
        Self { metadata: ObjectMeta { resource_version, ..ObjectMeta::default() }, seen }
    }
}

impl<R> Resource for Watched<R> {
    type DynamicType = ApiResource;
    type Scope = kube::core::DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

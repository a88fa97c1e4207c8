//! Carries out one action, and puts its result in the fleet at once: planning must never be
//! behind our own writes.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::{JoinHandle, spawn_local};

use super::client::{Error, Result};
use super::events::Events;
use super::{Shared, survey};
use crate::action::Action;
use crate::fleet::{
    APPLIED, Eviction, FIELD_MANAGER, Key, Kind, Manager, Name, Node, Object, Pod, PodKey, Policy, Record,
    Seen, Source,
};
use crate::stack::{Mount, identify};

const WATCH_RETRY: Duration = Duration::from_secs(5);

pub struct Performer {
    shared: Rc<Shared>,
    events: Events,
    /// Records that may be behind the cluster in a way that matters to the budget.
    doubts: RefCell<BTreeSet<Key>>,
    awaits: RefCell<BTreeMap<(&'static str, Name), JoinHandle<()>>>,
}

impl Performer {
    pub fn new(shared: Rc<Shared>) -> Self {
        let events = Events::start(shared.client.clone());
        Self { shared, events, doubts: RefCell::default(), awaits: RefCell::default() }
    }

    /// Reads afresh whatever a failed write may have changed. Nothing is planned until this succeeds.
    pub async fn settle_doubts(&self) -> Result<()> {
        let client = &self.shared.client;
        for key in self.doubts.clone().into_inner() {
            let read = match key.kind {
                Kind::Node => client.get(&key).await.map(|seen| self.observe::<Node>(&key, seen)),
                _ => client.get(&key).await.map(|seen| self.observe::<Object>(&key, seen)),
            };
            match read {
                Err(error) if error.code() == Some(404) => {
                    let mut fleet = self.shared.fleet.borrow_mut();
                    match key.kind {
                        Kind::Node => fleet.nodes.observe_deletion(&key.name.as_str().into(), u64::MAX),
                        _ => fleet.objects.observe_deletion(&key, u64::MAX),
                    };
                }
                // A namespace that is no longer ours must not hold up the others. The budget is counted from nodes.
                Err(error) if error.code() == Some(403) && key.kind != Kind::Node => {}
                other => other?,
            }
            self.doubts.borrow_mut().remove(&key);
        }
        Ok(())
    }

    pub async fn perform(&self, action: Action) -> Result<()> {
        let Shared { client, fleet, .. } = &*self.shared;
        match action {
            Action::Apply { key, body, reclaim } => {
                if reclaim {
                    self.reclaim(&key).await?;
                }
                self.written::<Object>(&key, client.apply(&key, &body).await)
            }
            Action::Copy(mount) => self.copy(&mount).await,
            Action::SetFinalizers { key, uid, finalizers } => {
                let patch = json!({"metadata": {"uid": uid, "finalizers": finalizers}});
                client.merge::<serde::de::IgnoredAny>(&key, &patch).await?;
                // The reply may be of a policy that has gone by now.
                fleet.borrow_mut().policies.amend(&key, |policy| policy.finalizers = finalizers);
                Ok(())
            }
            Action::Patch { key, patch } => self.written::<Object>(&key, client.merge(&key, &patch).await),
            Action::Delete { key, uid } => {
                client.delete(&key, &uid).await.inspect_err(|error| self.doubt(&key, error))?;
                fleet.borrow_mut().objects.amend(&key, |object| object.deleting = true);
                Ok(())
            }
            Action::PatchNode { node, version, patch, events } => {
                let Some(resource_version) = fleet.borrow().nodes.precondition(&node, version) else {
                    return Ok(());
                };
                let key = Key::new(Kind::Node, "", &node);
                let reply: Result<Seen<Node>> = client.merge(&key, &patch.to_json(resource_version)).await;
                if let Ok(seen) = &reply {
                    self.events.publish(&key, &seen.record.uid, events);
                }
                match self.written(&key, reply) {
                    // Somebody else wrote first. The next pass sees what.
                    Err(error) if matches!(error.code(), Some(404 | 409)) => Ok(()),
                    other => other,
                }
            }
            Action::CreatePod { key, body } => {
                self.observe::<(PodKey, Option<Pod>)>(&key, client.create(&key, &body).await?);
                Ok(())
            }
            Action::DeletePod { key, pod } => {
                client.delete(&key, &pod.uid).await?;
                fleet.borrow_mut().pods.amend(&pod, |pod| (pod.terminating, pod.ready) = (true, false));
                Ok(())
            }
            Action::Survey { names, node, version, with_bystanders } => {
                let survey = survey::take(client, &names.signs, &node, version, with_bystanders).await?;
                self.stop_awaiting(names.vendor, &node);
                fleet.borrow_mut().note_survey(names.vendor, &node, survey);
                Ok(())
            }
            Action::Await { vendor, node, uids } => {
                self.start_awaiting(vendor, node, uids);
                Ok(())
            }
            Action::ForgetSurvey { vendor, node } => {
                self.stop_awaiting(vendor, &node);
                fleet.borrow_mut().surveys.remove(&(vendor, node));
                Ok(())
            }
            Action::Evict { vendor, node, pod, uid, dry_run, grace_seconds } => {
                let result = match client.evict(&pod, &uid, dry_run, grace_seconds).await {
                    Ok(()) => Ok(if dry_run { Eviction::Allowed } else { Eviction::Accepted }),
                    Err(error) => Err(error.eviction_refusal().map(str::to_owned).ok_or(error)?),
                };
                fleet.borrow_mut().note_eviction(vendor, &node, &uid, result);
                Ok(())
            }
            Action::WriteStatus { key, patch, events, .. } => {
                let seen: Seen<Policy> = client.merge_status(&key, &patch).await?;
                self.events.publish(&key, &seen.record.uid, events);
                self.observe(&key, seen);
                Ok(())
            }
        }
    }

    fn observe<R: Record>(&self, key: &Key, seen: Seen<R>) {
        R::observe(&mut self.shared.fleet.borrow_mut(), key.kind, seen, Source::Reply);
    }

    fn doubt(&self, key: &Key, error: &Error) {
        if error.leaves_doubt() || matches!(error.code(), Some(404 | 409)) {
            self.doubts.borrow_mut().insert(key.clone());
        }
    }

    fn written<R: Record>(&self, key: &Key, reply: Result<Seen<R>>) -> Result<()> {
        reply.map(|seen| self.observe(key, seen)).inspect_err(|error| self.doubt(key, error))
    }

    /// Makes the fields that were added by hand ours, so that the apply that follows removes them.
    /// In an object that we have never applied, that goes for everybody's.
    async fn reclaim(&self, key: &Key) -> Result<()> {
        let live: Value = self.shared.client.get(key).await?;
        let mut entries = live["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
        let is_ours = |entry: &Value| Manager::deserialize(entry).is_ok_and(|entry| entry.is_our_apply());
        let is_hand_edit =
            |entry: &Value| Manager::deserialize(entry).is_ok_and(|entry| entry.is_hand_edit());
        let is_inherited = live["metadata"]["annotations"][APPLIED].is_null();
        let mut ours = entries.extract_if(.., |entry| is_ours(entry)).last().unwrap_or_else(|| {
            json!({"manager": FIELD_MANAGER, "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1"})
        });
        for entry in entries.iter_mut().filter(|entry| is_inherited || is_hand_edit(entry)) {
            let added = entry["fieldsV1"].as_object_mut().and_then(|fields| fields.remove("f:spec"));
            added.inspect(|added| unite(&mut ours["fieldsV1"]["f:spec"], added));
        }
        entries.extend(Some(ours).filter(|ours| ours["fieldsV1"].is_object()));
        let patch = json!({"metadata": {"resourceVersion": live["metadata"]["resourceVersion"], "managedFields": entries}});
        self.written::<Object>(key, self.shared.client.merge(key, &patch).await)
    }

    async fn copy(&self, mount: &Mount) -> Result<()> {
        let source: Value = self.shared.client.get(&mount.source).await?;
        let seen = Seen::<Object>::deserialize(&source)
            .map_err(|_| Error::Unanswered("it cannot be read".into()))?;
        if seen.record.digest != mount.digest {
            self.observe(&mount.source, seen);
            return Ok(());
        }
        let mut copy =
            json!({"immutable": true, "metadata": {"annotations": {Mount::ANNOTATION: mount.vendor}}});
        for field in ["data", "binaryData"].into_iter().filter(|field| !source[field].is_null()) {
            copy[field] = source[field].clone();
        }
        identify(&mount.copy, &mut copy);
        self.written::<Object>(&mount.copy, self.shared.client.create(&mount.copy, &copy).await)
    }

    fn start_awaiting(&self, vendor: &'static str, node: Name, uids: BTreeSet<String>) {
        self.stop_awaiting(vendor, &node);
        let mut fleet = self.shared.fleet.borrow_mut();
        let Some(survey) = fleet.survey_mut(vendor, &node) else { return };
        survey.awaited = true;
        let (shared, since, name) = (self.shared.clone(), survey.resource_version.clone(), node.clone());
        let task = spawn_local(async move {
            if let Err(error) = survey::departure(&shared.client, &name, &since, uids).await {
                tracing::debug!("the watch on the pods of node {name} broke off: {error}");
                tokio::time::sleep(WATCH_RETRY).await;
            }
            if let Some(survey) = shared.fleet.borrow_mut().survey_mut(vendor, &name) {
                survey.outdated = true;
            }
            shared.changed.notify_one();
        });
        self.awaits.borrow_mut().insert((vendor, node), task);
    }

    fn stop_awaiting(&self, vendor: &'static str, node: &Name) {
        if let Some(task) = self.awaits.borrow_mut().remove(&(vendor, node.clone())) {
            task.abort();
        }
    }
}

/// The union of two FieldsV1 trees.
fn unite(into: &mut Value, other: &Value) {
    if into.is_null() {
        *into = json!({});
    }
    for (field, value) in other.as_object().into_iter().flatten() {
        unite(&mut into[field], value);
    }
}

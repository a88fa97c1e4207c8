//! How fast a plan is carried out: which actions wait for a later pass, and what follows a failure.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::{Discriminant, discriminant};
use std::rc::Rc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use super::client::Error;
use super::perform::Performer;
use super::{Shared, backoff};
use crate::action::Action;
use crate::fleet::{APPLIED, Key, Refusal};
use crate::plan::MANY_FAILURES;

const REQUESTS_IN_FLIGHT: usize = 8;
/// What has not been started by then is planned again, so that no plan is acted on when it is old.
const SHELF_LIFE: Duration = Duration::from_secs(3);
/// Between status writes that only move counts.
const STATUS_INTERVAL: Duration = Duration::from_secs(1);
/// After a pass with many failures.
const PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub struct Dispatcher {
    shared: Rc<Shared>,
    pub performer: Performer,
    status_written: BTreeMap<Key, Instant>,
    /// The hash of each apply that the last plan asked for, to notice one that does not stick.
    applied: BTreeMap<String, String>,
}

/// What has failed in one pass. Once many actions of one sort have, the rest of that sort wait.
#[derive(Default)]
struct Trouble {
    failures: HashMap<Discriminant<Action>, usize>,
    /// What the API server asked for. Then all the rest waits.
    retry_after: Option<Duration>,
}

impl Dispatcher {
    pub fn new(shared: Rc<Shared>) -> Self {
        let performer = Performer::new(shared.clone());
        Self { shared, performer, status_written: BTreeMap::new(), applied: BTreeMap::new() }
    }

    /// Leaves out what can wait for a later pass, and shortens `idle` so that there is one.
    pub fn pace(&mut self, mut actions: Vec<Action>, idle: &mut Option<Duration>) -> Vec<Action> {
        self.status_written.retain(|_, written| written.elapsed() < STATUS_INTERVAL);
        let refusals = &self.shared.fleet.borrow().refusals;
        let applies = actions.iter().filter(|action| matches!(action, Action::Apply { .. }));
        let applies: BTreeSet<_> = applies.map(Action::describe).collect();
        self.applied
            .retain(|description, _| applies.contains(description) || refusals.contains_key(description));
        actions.retain(|action| match action {
            Action::WriteStatus { key, urgent: false, .. }
                if let Some(written) = self.status_written.get(key) =>
            {
                *idle = idle.iter().copied().chain([STATUS_INTERVAL.saturating_sub(written.elapsed())]).min();
                false
            }
            Action::WriteStatus { key, .. } => {
                self.status_written.insert(key.clone(), Instant::now());
                true
            }
            _ => true,
        });
        // Should time run out, neither what keeps failing nor thousands of new nodes have held up the rest.
        actions.sort_by_cached_key(|action| {
            let rank = match action {
                Action::WriteStatus { .. } => 0,
                Action::PatchNode { events, .. } if events.is_empty() => 2,
                _ => 1,
            };
            (action.refusal(refusals).map(|(_, refusal)| refusal.count), rank)
        });
        actions
    }

    pub async fn perform(&mut self, actions: Vec<Action>) {
        let (shared, performer, applied) = (&*self.shared, &self.performer, &mut self.applied);
        let (stale_at, trouble) = (Instant::now() + SHELF_LIFE, &RefCell::<Trouble>::default());
        let is_timely = |action: &Action| {
            // A leader that was frozen must not write beside its successor.
            let deadline = shared.leads_until.get().map_or(stale_at, |until| until.min(stale_at));
            std::future::ready(Instant::now() < deadline && !trouble.borrow().holds_back(action))
        };
        let attempts = futures::stream::iter(actions).filter(is_timely).map(|action| {
            let (description, sort) = (action.describe(), discriminant(&action));
            let is_repeat = match &action {
                Action::Apply { body, .. } => {
                    let hash = body["metadata"]["annotations"][APPLIED].to_string();
                    applied.insert(description.clone(), hash.clone()) == Some(hash)
                }
                _ => false,
            };
            async move {
                tracing::debug!("{description}");
                match performer.perform(action).await {
                    Err(error) => {
                        tracing::warn!("cannot {description}: {error}");
                        trouble.borrow_mut().add(sort, &error);
                        shared.metrics.borrow_mut().failed_requests += 1;
                        back_off(shared, description, error.to_string());
                    }
                    Ok(()) if is_repeat => {
                        back_off(shared, description, "something keeps changing it back".into())
                    }
                    Ok(()) => drop(shared.fleet.borrow_mut().refusals.remove(&description)),
                }
            }
        });
        attempts.buffer_unordered(REQUESTS_IN_FLIGHT).collect::<()>().await;
        if let Some(pause) = trouble.take().pause() {
            sleep(pause).await;
        }
    }
}

impl Trouble {
    fn add(&mut self, sort: Discriminant<Action>, error: &Error) {
        *self.failures.entry(sort).or_default() += 1;
        self.retry_after = self.retry_after.max(error.retry_after());
    }

    fn holds_back(&self, action: &Action) -> bool {
        self.retry_after.is_some()
            || self.failures.get(&discriminant(action)).is_some_and(|count| *count >= MANY_FAILURES)
    }

    fn pause(&self) -> Option<Duration> {
        let has_many = self.failures.values().any(|count| *count >= MANY_FAILURES);
        self.retry_after.map(|asked| asked.min(LONGEST_PAUSE)).or(has_many.then_some(PAUSE))
    }
}

fn back_off(shared: &Shared, description: String, message: String) {
    let refusals = &mut shared.fleet.borrow_mut().refusals;
    let count = refusals.get(&description).map_or(1, |earlier| earlier.count.saturating_add(1));
    refusals.insert(description, Refusal { message, count, retry_at: Timestamp::now() + backoff(count) });
}

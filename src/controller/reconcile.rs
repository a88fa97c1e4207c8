//! The loop: plan, perform, and wait for a change or a deadline.

use std::rc::Rc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::dispatch::Dispatcher;
use super::scope::{Scope, scopes};
use super::watch::Watches;
use super::{Options, Shared, backoff};
use crate::fleet::{Gap, Kind};
use crate::plan::{Plan, plan};
use crate::stack::Site;

/// Lets a burst of events make one pass.
const SHORTEST_REST: Duration = Duration::from_millis(50);
/// Well below the age at which a survey is too old to act on.
const LONGEST_REST: Duration = Duration::from_secs(2);
/// Deadlines are in wall time, which can jump.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// By so much the wall clock may differ from the monotonic one between two passes, without having jumped.
const DRIFT: SignedDuration = SignedDuration::from_secs(10);

pub struct Reconciler<'a> {
    shared: &'a Rc<Shared>,
    options: &'a Options,
    dispatcher: Dispatcher,
    watches: Watches,
    last_pass: Option<(Timestamp, Instant)>,
}

impl<'a> Reconciler<'a> {
    pub fn new(shared: &'a Rc<Shared>, options: &'a Options) -> Self {
        Self {
            shared,
            options,
            dispatcher: Dispatcher::new(shared.clone()),
            watches: Watches::default(),
            last_pass: None,
        }
    }

    pub async fn run(mut self) {
        loop {
            for failures in 1.. {
                let Err(error) = self.dispatcher.performer.settle_doubts().await else { break };
                tracing::warn!("cannot tell whether a write landed: {error}");
                self.shared.ready.set(false);
                sleep(backoff(failures)).await;
            }
            let began = Instant::now();
            let Some(plan) = self.plan() else {
                self.shared.changed.notified().await;
                continue;
            };
            // Planning takes about a fifth of the time at most.
            let rested = Instant::now() + (4 * began.elapsed()).clamp(SHORTEST_REST, LONGEST_REST);
            let mut idle =
                plan.wake_at.map(|at| Timestamp::now().duration_until(at).try_into().unwrap_or_default());
            let actions = self.dispatcher.pace(plan.actions, &mut idle);
            if actions.is_empty() {
                let changed = self.shared.changed.notified();
                match idle {
                    Some(idle) => drop(timeout(idle.min(LONGEST_SLEEP), changed).await),
                    None => changed.await,
                }
            } else {
                self.dispatcher.perform(actions).await;
            }
            sleep_until(rested).await;
        }
    }

    /// `None` while the fleet is incomplete.
    fn plan(&mut self) -> Option<Plan> {
        let scopes = scopes(&self.options.vendors, &self.shared.namespace, &self.shared.fleet.borrow());
        self.watches.keep(self.shared, &scopes);
        let is_blind = |(scope, gap)| stops_planning(scope, gap, &self.shared.namespace);
        let complete = !self.shared.fleet.borrow().gaps.iter().any(is_blind);
        self.shared.ready.set(complete);
        if !complete {
            return None;
        }
        let now = self.read_clock();
        let mut fleet = self.shared.fleet.borrow_mut();
        let site = Site {
            fleet: &fleet,
            namespace: &self.shared.namespace,
            operator_image: &self.options.operator_image,
            startup_taint: &self.options.startup_taint,
            proxy: &self.options.proxy,
        };
        let mut plan = plan(&self.options.vendors, site, now);
        fleet.refusals.retain(|description, _| plan.still_refused.contains(description));
        self.shared.metrics.borrow_mut().record(std::mem::take(&mut plan.reports));
        Some(plan)
    }

    /// The time, having told the fleet of any break or jump since the last pass.
    fn read_clock(&mut self) -> Timestamp {
        let now = Timestamp::now();
        let last = self.last_pass.replace((now, Instant::now()));
        let jump = last.map(|(then, instant)| now.duration_since(then + instant.elapsed()));
        let jump = jump.filter(|jump| jump.abs() > DRIFT);
        jump.inspect(|jump| tracing::warn!("the clock has jumped by {} s", jump.as_secs()));
        if jump.is_some() || last.is_none_or(|(_, instant)| instant.elapsed() > 2 * LONGEST_SLEEP) {
            self.shared.fleet.borrow_mut().resume(now);
        }
        now
    }
}

fn stops_planning((kind, namespace): &Scope, gap: &Gap, home: &str) -> bool {
    match (kind, gap) {
        // Events only add words to a message.
        (Kind::Event, _) | (_, Gap::NotInstalled) => false,
        (_, Gap::Loading) | (Kind::ImageStream, _) => true,
        (Kind::RuntimeClass | Kind::ServiceMonitor | Kind::RemediationWorkflowStatus, _) => false,
        (_, Gap::Denied(_)) => namespace.is_empty() || namespace == home,
    }
}

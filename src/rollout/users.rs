//! Who is on a node: asking for its pods, and sorting them into those to wait for, those to evict
//! and those that are in the way.

use jiff::{SignedDuration, Timestamp};
use kube::core::{Selector, SelectorExt};

use super::report::{Obstacle, Severity};
use super::view::{View, no_schedule};
use super::{Engine, Pass};
use crate::action::Action;
use crate::fleet::{Controller, Eviction, Key, Kind, Survey, Workload, tolerates};
use crate::stack::{Removal, UPGRADE_TAINT, Upgrade};

/// Time for the scheduler to see a cordon or taint and finish the bindings that it had begun.
pub const SETTLE: SignedDuration = SignedDuration::from_millis(250);
/// Each list may cost the API server a scan of all pods.
const SURVEYS_PER_PASS: usize = 32;
/// How long past its grace period a terminating pod counts as stuck.
const OVERDUE: SignedDuration = SignedDuration::from_secs(30);
/// How old a survey may be when a driver is removed on its word.
const FRESH: SignedDuration = SignedDuration::from_secs(5);

#[derive(Default)]
pub struct Users<'a> {
    /// Jobs and selected pods whose time is not up.
    pub awaited: Vec<&'a Workload>,
    /// When the next of those waits ends.
    pub wait_ends: Option<Timestamp>,
    pub to_evict: Vec<&'a Workload>,
    /// A pod that must go and that the policy does not let us evict.
    pub immovable: Option<Obstacle>,
    /// Pods that use no GPU go too.
    pub drains: bool,
    pub grace_seconds: Option<u64>,
}

impl<'a> Users<'a> {
    pub fn is_empty(&self) -> bool {
        self.awaited.is_empty() && self.to_evict.is_empty()
    }

    pub fn jobs(&self) -> impl Iterator<Item = &'a Workload> {
        self.awaited.iter().chain(self.to_evict.iter().filter(|pod| pod.is_job)).copied()
    }

    /// A cordon does not keep a DaemonSet's pod away. [`UPGRADE_TAINT`] does.
    pub fn would_return(&self) -> bool {
        self.to_evict.iter().any(|pod| pod.is_of_daemon_set())
    }

    /// A pod that should be leaving and is not.
    pub fn stuck(&self, view: &View, now: Timestamp) -> Option<Obstacle> {
        self.to_evict.iter().find_map(|pod| {
            let (reason, message) = match (pod.gone_by, &pod.refusal) {
                (Some(gone_by), _) if gone_by + OVERDUE < now => {
                    ("PodStuck", format!("pod {} is still terminating past its grace period", pod.path()))
                }
                (None, Some(refusal)) => {
                    ("EvictionRefused", format!("pod {} cannot be evicted: {refusal}", pod.path()))
                }
                _ => return None,
            };
            Some(Obstacle::on(view, Severity::MayPass, reason, message))
        })
    }
}

impl<'a> Engine<'a> {
    /// The node's survey, of whatever age.
    pub fn survey(&self, view: &View, rules: &Upgrade) -> Option<&'a Survey> {
        let survey = self.fleet.surveys.get(&(self.names.vendor, view.name.clone()))?;
        (!survey.outdated && (survey.with_bystanders || !self.needs_bystanders(rules))).then_some(survey)
    }

    /// A survey taken since the node last changed. Asks for one if there is none.
    pub fn current_survey(&self, view: &View, rules: &Upgrade, pass: &mut Pass) -> Option<&'a Survey> {
        pass.keep_survey(view.name);
        let survey = self
            .survey(view, rules)
            .filter(|survey| survey.node_version == self.fleet.nodes.version(view.name));
        if survey.is_none() {
            self.ask(view, rules, pass);
        }
        survey
    }

    /// Whether a survey is recent enough to remove a driver on. Asks for another if not.
    pub fn confirm(&self, view: &View, survey: &Survey, rules: &Upgrade, pass: &mut Pass) -> bool {
        let fresh = self.now.duration_since(survey.asked_at).abs() <= FRESH;
        if !fresh {
            self.ask(view, rules, pass);
        }
        fresh
    }

    /// [`Self::confirm`] for a closed node. The first survey since it changed may have missed a binding under way.
    pub fn confirm_settled(&self, view: &View, survey: &Survey, rules: &Upgrade, pass: &mut Pass) -> bool {
        let settled_at = survey.first_asked_at + SETTLE;
        if survey.asked_at >= settled_at {
            return self.confirm(view, survey, rules, pass);
        }
        if pass.draft.is_due(settled_at, self.now) {
            self.ask(view, rules, pass);
        }
        false
    }

    /// Whether the node has just been seen to have no GPU user. Keeps looking while it has.
    pub fn is_idle(&self, view: &View, rules: &Upgrade, pass: &mut Pass) -> bool {
        let Some(survey) = self.current_survey(view, rules, pass) else { return false };
        let users: Vec<_> = survey.pods.iter().filter(|pod| self.uses_gpu(pod, rules)).collect();
        if users.is_empty() {
            return self.confirm(view, survey, rules, pass);
        }
        self.await_pods(view, survey, &users, pass);
        self.poll(view, survey, rules, pass);
        false
    }

    pub fn ask(&self, view: &View, rules: &Upgrade, pass: &mut Pass) {
        if pass.asked.len() < SURVEYS_PER_PASS && pass.asked.insert(view.name.clone()) {
            let (node, version) = (view.name.clone(), self.fleet.nodes.version(view.name));
            let ask = Action::Survey {
                names: self.names,
                node,
                version,
                with_bystanders: self.needs_bystanders(rules),
            };
            // Requests that keep failing must not use up every pass's share.
            if self.fleet.refusals.contains_key(&ask.describe()) {
                pass.asked.remove(view.name);
            }
            pass.draft.push(ask);
        }
    }

    /// Looks at a blocked node again: after a second at first, then ever more rarely, and never
    /// more than about five times a second for all of them together.
    pub fn poll(&self, view: &View, survey: &Survey, rules: &Upgrade, pass: &mut Pass) {
        let is_out = view.is_held() || view.in_repair;
        let peers = if is_out { pass.held } else { self.fleet.surveys.len() };
        let longest = (peers as i64 / 5).max(30);
        let is_slow =
            survey.awaited || (!is_out && survey.pods.iter().any(|pod| pod.is_job && pod.refusal.is_none()));
        let seconds = if is_slow { longest } else { (1_i64 << survey.repeats.min(16)).min(longest) };
        if pass.draft.is_due(survey.asked_at + SignedDuration::from_secs(seconds), self.now) {
            self.ask(view, rules, pass);
        }
    }

    pub fn await_pods(&self, view: &View, survey: &Survey, pods: &[&Workload], pass: &mut Pass) {
        if !survey.awaited && pass.watches_left > 0 {
            pass.watches_left -= 1;
            let uids = pods.iter().map(|pod| pod.uid.clone()).collect();
            pass.draft.push(Action::Await { vendor: self.names.vendor, node: view.name.clone(), uids });
        }
    }

    /// Evicts, or tries out evicting, those that have not been asked yet. Says whether there were any.
    pub fn evict(&self, view: &View, users: &Users, dry_run: bool, pass: &mut Pass) -> bool {
        let is_due = |pod: &&&Workload| {
            pod.gone_by.is_none()
                && (pod.eviction == Eviction::Untried || (pod.eviction == Eviction::Allowed && !dry_run))
        };
        let due: Vec<_> = users.to_evict.iter().filter(is_due).collect();
        for pod in &due {
            pass.draft.push(Action::Evict {
                vendor: self.names.vendor,
                node: view.name.clone(),
                pod: Key::new(Kind::Pod, &pod.namespace, &pod.name),
                uid: pod.uid.clone(),
                dry_run,
                grace_seconds: users.grace_seconds,
            });
        }
        !due.is_empty()
    }

    /// Evicts, and looks again when the pods have gone or may be tried again. Returns one that is stuck.
    pub fn see_off(
        &self,
        view: &View,
        survey: &Survey,
        users: &Users,
        rules: &Upgrade,
        pass: &mut Pass,
    ) -> Option<Obstacle> {
        let stuck = users.stuck(view, self.now);
        if !self.evict(view, users, false, pass) {
            if stuck.is_none() {
                self.await_pods(view, survey, &users.to_evict, pass);
            }
            self.poll(view, survey, rules, pass);
        }
        stuck
    }

    /// Sorts a node's pods, for a wait that began at `started`. Falls back to the policy's drain
    /// when a GPU user cannot be evicted without it.
    pub fn users(
        &self,
        view: &View,
        survey: &'a Survey,
        rules: &Upgrade,
        started: Timestamp,
        drains: bool,
    ) -> Users<'a> {
        let drain = rules.drain.as_ref().filter(|_| drains);
        let mut users =
            Users { drains: drain.is_some(), grace_seconds: rules.removal.grace_seconds, ..Users::default() };
        for pod in &survey.pods {
            let uses_gpu = self.uses_gpu(pod, rules);
            let selected =
                rules.wait_for.as_ref().filter(|wait| matches(&wait.selector, pod) && !self.is_operand(pod));
            let waits =
                [(uses_gpu && pod.is_job).then_some(rules.max_job_wait), selected.map(|wait| wait.timeout)];
            let ends = waits
                .into_iter()
                .flatten()
                .map(|limit| limit.map_or(Timestamp::MAX, |limit| started + limit))
                .max();
            if let Some(ends) = ends.filter(|ends| *ends > self.now) {
                users.awaited.push(pod);
                users.wait_ends =
                    users.wait_ends.into_iter().chain([ends]).min().filter(|ends| *ends != Timestamp::MAX);
                continue;
            }
            let drained = drain.filter(|drain| {
                let is_movable = match pod.controller {
                    Controller::None | Controller::Other => true,
                    Controller::DaemonSet(_) => {
                        drain.daemon_sets && !tolerates(&pod.tolerations, &no_schedule(UPGRADE_TAINT))
                    }
                    Controller::Kubelet | Controller::Operator => false,
                };
                is_movable
                    && !drain.removal.spared_namespaces.contains(&pod.namespace)
                    && !self.names.drain_skip_label.is_some_and(|label| pod.labels.is_true(label))
                    && matches(&drain.selector, pod)
            });
            let ways = [uses_gpu.then_some(&rules.removal), drained.map(|drain| &drain.removal)];
            match ways.into_iter().flatten().map(|removal| objection(pod, removal)).min() {
                None => {}
                Some(None) => users.to_evict.push(pod),
                Some(Some((reason, cause))) => {
                    let message = format!("pod {} {cause}", pod.path());
                    users.immovable = Some(Obstacle::on(view, Severity::NeedsPerson, reason, message));
                }
            }
        }
        if users.immovable.is_some() && !drains && rules.drain.is_some() {
            return self.users(view, survey, rules, started, true);
        }
        users
    }

    pub fn uses_gpu(&self, pod: &Workload, rules: &Upgrade) -> bool {
        let is_daemon = pod.is_of_daemon_set() || pod.controller == Controller::Kubelet;
        let paused_by_driver =
            pod.selects_client_gate && tolerates(&pod.tolerations, &no_schedule(UPGRADE_TAINT));
        ((pod.uses_gpu && !(rules.spares_monitors && is_daemon))
            || (rules.reboot && pod.asks_for_any_gpu)
            || self.consumers(rules).any(|selector| matches(selector, pod)))
            && !self.is_operand(pod)
            && !paused_by_driver
    }

    /// With no valid policy, those that were last stored.
    fn consumers<'r>(&'r self, rules: &'r Upgrade) -> impl Iterator<Item = &'r Selector> {
        let stored =
            self.revisions.iter().filter(|_| !rules.is_given).flat_map(|revision| &revision.consumers);
        rules.gpu_consumers.iter().chain(stored)
    }

    fn needs_bystanders(&self, rules: &Upgrade) -> bool {
        self.consumers(rules).next().is_some()
            || rules.wait_for.is_some()
            || rules.drain.is_some()
            || rules.reboot
    }

    fn is_operand(&self, pod: &Workload) -> bool {
        match &pod.controller {
            Controller::Operator => true,
            Controller::DaemonSet(name) => {
                let daemon_set = self.fleet.objects.get(&Key::new(Kind::DaemonSet, &pod.namespace, name));
                daemon_set.is_some_and(|daemon_set| daemon_set.is_ours())
            }
            _ => false,
        }
    }
}

fn matches(selector: &Selector, pod: &Workload) -> bool {
    selector.matches(&pod.labels.to_map())
}

/// Why the policy does not allow evicting a pod, and what to do about it.
fn objection(pod: &Workload, removal: &Removal) -> Option<(&'static str, String)> {
    Some(match pod.controller {
        Controller::Kubelet => ("StaticPod", "is a static pod that uses a GPU; remove its manifest from the node".into()),
        Controller::DaemonSet(_) if tolerates(&pod.tolerations, &no_schedule(UPGRADE_TAINT)) => (
            "DaemonSetPod",
            "uses a GPU and its DaemonSet tolerates every taint, so it would come straight back; narrow its tolerations".into(),
        ),
        _ if pod.gone_by.is_some() => return None,
        _ if removal.spared_namespaces.contains(&pod.namespace) => {
            ("SparedPod", "uses a GPU and is in one of ignoreNamespaces; move it, or shorten that list".into())
        }
        Controller::None if !removal.force => {
            ("UnmanagedPod", "has no controller to replace it; delete it, or allow this with force".into())
        }
        _ if pod.has_empty_dir && !removal.delete_empty_dir => {
            let setting = removal.empty_dir_setting;
            ("LocalData", format!("would lose the data in its emptyDir; delete it, or allow this with {setting}"))
        }
        _ => return None,
    })
}

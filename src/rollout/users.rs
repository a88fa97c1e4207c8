//! Sorts a node's pods into those to wait for, those to evict and those that are in the way.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Taint;
use kube::core::{Selector, SelectorExt};

use super::report::{Obstacle, Severity};
use super::view::{View, no_schedule};
use super::{Engine, Pass};
use crate::action::Action;
use crate::fleet::{Controller, Eviction, Key, Kind, Survey, Workload, tolerates};
use crate::stack::repair::keeps_pods_away;
use crate::stack::{Removal, UPGRADE_TAINT, Upgrade};

/// How long past its grace period a terminating pod counts as stuck.
const OVERDUE: SignedDuration = SignedDuration::from_secs(30);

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

    /// Whether it takes [`UPGRADE_TAINT`] to keep one away. Every DaemonSet's pod tolerates a cordon.
    pub fn would_return(&self) -> bool {
        self.to_evict.iter().any(|pod| pod.is_of_daemon_set() || tolerates(&pod.tolerations, &cordon()))
    }

    /// A pod that should be leaving and is not.
    pub fn stuck(&self, view: &View, now: Timestamp) -> Option<Obstacle> {
        self.to_evict.iter().find_map(|pod| {
            let (reason, message) = match (pod.gone_by, &pod.refusal) {
                _ if is_overdue(pod, now) => {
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
                .map(|limit| limit.map_or(Timestamp::MAX, |limit| started.min(self.now) + limit))
                .max();
            if let Some(ends) = ends.filter(|ends| *ends > self.now && !is_overdue(pod, self.now)) {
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

    /// Evicting a pod that has come onto the node since it was `closed` would only bring the next. So it
    /// stays, and is in the way if it uses a GPU.
    pub fn spare_intruders(&self, view: &View, rules: &Upgrade, closed: Timestamp, users: &mut Users) {
        let has_come_past = |pod: &mut &Workload| {
            let mut taints = view.node.taints.iter().filter(|taint| keeps_pods_away(taint));
            pod.created > closed
                && pod.gone_by.is_none()
                && !pod.is_of_daemon_set()
                && taints.all(|taint| tolerates(&pod.tolerations, taint))
        };
        let intruders: Vec<_> = users.to_evict.extract_if(.., has_come_past).collect();
        if let Some(pod) = intruders.into_iter().find(|pod| self.uses_gpu(pod, rules)) {
            let message = format!(
                "pod {} uses a GPU and tolerates the taints that keep work off the node; narrow its tolerations",
                pod.path()
            );
            users.immovable.get_or_insert(Obstacle::on(view, Severity::NeedsPerson, "TolerantPod", message));
        }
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
    pub fn consumers<'r>(&'r self, rules: &'r Upgrade) -> impl Iterator<Item = &'r Selector> {
        let stored =
            self.revisions.iter().filter(|_| !rules.is_given).flat_map(|revision| &revision.consumers);
        rules.gpu_consumers.iter().chain(stored)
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

fn cordon() -> Taint {
    Taint { value: None, ..no_schedule("node.kubernetes.io/unschedulable") }
}

fn is_overdue(pod: &Workload, now: Timestamp) -> bool {
    pod.gone_by.is_some_and(|gone_by| gone_by + OVERDUE < now)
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

//! The short-lived pods that upgrades and repairs run on a node: pulls, reboots and tests.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::{Value, json};

use super::report::{Obstacle, Severity};
use super::revisions::Goal;
use super::state::State;
use super::view::View;
use super::{Engine, Pass};
use crate::action::Action;
use crate::api::upgrade::ValidationJob;
use crate::fleet::{Key, Kind, Pod, PodKey, PodPhase, Survey, TASK, digest};
use crate::stack::{Stack, Upgrade, push};

/// A reboot in mid-pull can leave a broken image behind. But a pod may also never get to start.
const PULL_PATIENCE: SignedDuration = SignedDuration::from_mins(10);
const PULL_POLL: SignedDuration = SignedDuration::from_secs(3);

pub struct Reboot<'r> {
    /// Of its pod.
    pub name: &'r str,
    pub spec: Value,
    /// The boot to end. Under any other, the pod does nothing.
    pub boot_id: &'r str,
    /// When the node's time for it began, and how long that is.
    pub since: Timestamp,
    pub limit: SignedDuration,
}

impl<'a> Engine<'a> {
    /// The pod that pulls the goal's images onto the node, if there is one. It is kept.
    pub fn pull_pod(&self, view: &View, goal: &Goal, pass: &mut Pass) -> Option<&'a Pod> {
        self.tasks(view).next()?;
        self.task(view, &self.pull_name(view, goal), pass)
    }

    /// It has none of the vendor's labels, so that neither the vendor's programs nor the
    /// anti-affinity between drivers take it for a driver. It asks for the driver's privileges, so that
    /// admission refuses it if it would refuse the driver for them.
    pub fn start_pull(&self, view: &View, stack: &Stack, goal: &Goal, pass: &mut Pass) {
        let driver = &goal.driver.body["spec"]["template"]["spec"];
        let used =
            ["initContainers", "containers"].into_iter().filter_map(|list| driver[list].as_array()).flatten();
        let test = stack.upgrade.validation_job.as_ref().map(|job| json!({"image": job.image}));
        let mut containers: Vec<Value> = Vec::new();
        for container in used.chain(&test) {
            if containers.iter().all(|known| known["image"] != container["image"]) {
                let hide_gpus =
                    self.names.signs.visible_devices_env.map(|name| [json!({"name": name, "value": "void"})]);
                containers.push(json!({
                    "name": format!("image-{}", containers.len()),
                    "image": container["image"],
                    "imagePullPolicy": container["imagePullPolicy"],
                    "securityContext": container["securityContext"],
                    "command": ["true"],
                    "env": hide_gpus,
                }));
            }
        }
        // The driver's account may carry pull secrets of its own.
        let spec = json!({
            "containers": containers,
            "imagePullSecrets": driver["imagePullSecrets"],
            "serviceAccountName": driver["serviceAccountName"],
            "hostNetwork": driver["hostNetwork"],
            "hostPID": driver["hostPID"],
        });
        self.start_task(view, stack, &self.pull_name(view, goal), json!({"spec": spec}), pass);
    }

    /// The pod that runs the user's test for this upgrade of the node. Starts it if there is none.
    pub fn test_pod(
        &self,
        view: &View,
        stack: &Stack,
        goal: &Goal,
        state: &State,
        job: &ValidationJob,
        pass: &mut Pass,
    ) -> Option<&'a Pod> {
        let name = self.task_name("driver-test", (&view.node.uid, state.since, &goal.attempt));
        let found = self.task(view, &name, pass);
        if found.is_none() {
            let mut spec = goal.driver.test_pod.clone();
            let container = &mut spec["containers"][0];
            container["name"] = json!("test");
            container["image"] = json!(job.image);
            container["command"] = json!(job.command);
            for variable in &job.env {
                push(&mut container["env"], json!({"name": variable.name, "value": variable.value}));
            }
            let body = json!({"metadata": {"annotations": goal.driver.test_annotations}, "spec": spec});
            self.start_task(view, stack, &name, body, pass);
        }
        found
    }

    /// Starts the pod, once `survey` shows no image being pulled.
    pub fn ask_for_reboot(
        &self,
        view: &View,
        stack: &Stack,
        rules: &Upgrade,
        survey: &Survey,
        reboot: Reboot,
        pass: &mut Pass,
    ) -> Option<Obstacle> {
        let Reboot { name, mut spec, boot_id, since, limit } = reboot;
        if let Some(pod) = survey.pods.iter().find(|pod| pod.is_starting)
            && !pass.draft.is_due(since + PULL_PATIENCE.min(limit / 2), self.now)
        {
            if pass.draft.is_due(survey.asked_at + PULL_POLL, self.now) {
                self.ask(view, rules, pass);
            }
            let message = format!("reboots once pod {} has its images", pod.path());
            return Some(Obstacle::on(view, Severity::Expected, "WaitingForPulls", message));
        }
        push(&mut spec["containers"][0]["args"], json!(boot_id));
        self.start_task(view, stack, name, json!({"spec": spec}), pass);
        None
    }

    /// Whether a repair's pod may yet reboot the node, or be using its GPUs.
    pub fn has_running_task(&self, view: &View) -> bool {
        view.node.ready
            && self
                .tasks(view)
                .any(|(_, pod)| pod.phase == PodPhase::Unfinished && pod.name.contains("-repair-"))
    }

    /// Whether a test of ours may still be using the GPUs.
    pub fn is_testing(&self, view: &View) -> bool {
        self.tasks(view).any(|(_, pod)| pod.name.contains("-test-") && pod.phase == PodPhase::Unfinished)
    }

    /// Deletes the pods that nobody asked for in this pass.
    pub fn end_tasks(&self, pass: &mut Pass) {
        for (key, pod) in self.fleet.pods.iter().filter(|(_, pod)| self.is_task(pod)) {
            if !pass.tasks.contains(&*pod.name) {
                self.delete_pod(key, pod, pass);
            }
        }
    }

    pub fn delete_pod(&self, key: &PodKey, pod: &Pod, pass: &mut Pass) {
        if !pod.terminating {
            let named = Key::new(Kind::Pod, &pod.origin.namespace, &pod.name);
            pass.draft.push(Action::DeletePod { key: named, pod: key.clone() });
        }
    }

    pub fn pull_name(&self, view: &View, goal: &Goal) -> String {
        // A pull that failed for want of a secret is tried anew once the policy names one.
        let secrets = &goal.driver.body["spec"]["template"]["spec"]["imagePullSecrets"];
        self.task_name("driver-pull", (&view.node.uid, &goal.attempt, secrets))
    }

    /// The same `occasion` gives the same name, so that a restart finds the pod and starts no second one.
    pub fn task_name(&self, kind: &str, occasion: impl Serialize) -> String {
        format!("{}-{kind}-{}", self.names.vendor, digest(&occasion))
    }

    fn is_task(&self, pod: &Pod) -> bool {
        pod.origin.task.as_deref() == Some(self.names.vendor)
    }

    fn tasks(&self, view: &View) -> impl Iterator<Item = (&'a PodKey, &'a Pod)> {
        self.fleet.pods_on(view.name).filter(|(_, pod)| self.is_task(pod))
    }

    pub fn task(&self, view: &View, name: &str, pass: &mut Pass) -> Option<&'a Pod> {
        let (_, pod) = self.tasks(view).find(|(_, pod)| &*pod.name == name)?;
        pass.tasks.insert(name.to_owned());
        Some(pod)
    }

    pub fn start_task(&self, view: &View, stack: &Stack, name: &str, mut body: Value, pass: &mut Pass) {
        body["metadata"]["labels"][TASK] = json!(self.names.vendor);
        let spec = &mut body["spec"];
        spec["nodeName"] = json!(view.name);
        spec["restartPolicy"] = json!("Never");
        spec["tolerations"] = json!([{"operator": "Exists"}]);
        spec["automountServiceAccountToken"] = json!(spec["automountServiceAccountToken"] == true);
        let key = Key::new(Kind::Pod, stack.namespace, name);
        let body = stack.owned(&key, body);
        pass.draft.push(Action::CreatePod { key, body });
    }
}

//! Builds a driver's image in the cluster once a pull has shown that it is missing.

use std::collections::BTreeMap;

use serde_json::json;

use super::report::{Obstacle, Severity};
use super::revisions::Goal;
use super::view::View;
use super::{Engine, Pass, Served};
use crate::fleet::{Pod, PodKey, PodPhase};
use crate::stack::Stack;

/// What the nodes of one pool show of its image.
struct Evidence<'e, 'a> {
    goal: &'e Goal<'a>,
    pod_name: String,
    build: Option<&'a Pod>,
    failed_pulls: Vec<(&'e View<'a>, &'a PodKey, &'a Pod)>,
    is_needed: bool,
}

impl<'a> Engine<'a> {
    /// Returns the revisions that wait for a build, each with how that stands.
    pub fn build_missing_images(
        &self,
        stack: &Stack,
        nodes: &[Served<'_, 'a>],
        pass: &mut Pass,
    ) -> Vec<(&'a str, Obstacle)> {
        let mut pools = BTreeMap::new();
        for Served { view, goal } in nodes {
            let Some(goal) = goal.filter(|goal| goal.driver.build_pod.is_some()) else { continue };
            // Pools can share an image.
            let pool = pools.entry(&goal.driver.identity.image).or_insert_with(|| {
                let occasion = (&goal.driver.build_pod, &stack.policy.uid, &stack.upgrade.retry);
                let pod_name = self.task_name("driver-build", occasion);
                Evidence { goal, pod_name, build: None, failed_pulls: Vec::new(), is_needed: false }
            });
            pool.is_needed |= !(view.runs(goal.hash()) && view.driver_ready());
            for (key, pod) in self.fleet.pods_on(view.name) {
                if *pod.name == pool.pod_name {
                    pool.build = Some(pod);
                } else if pod.pull_failed
                    && (pod.origin.hash == goal.hash() || *pod.name == self.pull_name(view, goal))
                {
                    pool.failed_pulls.push((view, key, pod));
                }
            }
        }
        let needed = pools.into_values().filter(|pool| pool.is_needed);
        needed.filter_map(|pool| Some((pool.goal.hash(), self.build(stack, &pool, pass)?))).collect()
    }

    fn build(&self, stack: &Stack, pool: &Evidence, pass: &mut Pass) -> Option<Obstacle> {
        let Evidence { goal, pod_name, failed_pulls, .. } = pool;
        let (image, namespace) = (&goal.driver.identity.image, stack.namespace);
        let building = |severity| {
            let message =
                format!("image {image} cannot be pulled, so pod {namespace}/{pod_name} is building it");
            Some(Obstacle::overall(severity, "Building", message))
        };
        let Some(build) = pool.build else {
            let (view, ..) = failed_pulls.iter().find(|(view, ..)| view.node.ready)?;
            self.start_task(view, stack, pod_name, json!({"spec": goal.driver.build_pod}), pass);
            return building(Severity::Expected);
        };
        // Also once it has ended, or a pull that fails for another reason would start it again and again.
        pass.tasks.insert(pod_name.clone());
        if build.phase == PodPhase::Succeeded {
            // The kubelet could take five minutes to try again.
            let ended = build.ending.as_ref().map_or(build.created, |ending| ending.at);
            let early: Vec<_> = failed_pulls.iter().filter(|(_, _, pod)| pod.created <= ended).collect();
            early.iter().for_each(|(_, key, pod)| self.delete_pod(key, pod, pass));
            return building(Severity::Expected).filter(|_| !early.is_empty());
        }
        if failed_pulls.is_empty() {
            return None;
        }
        if build.phase == PodPhase::Unfinished && !build.pull_failed {
            let is_late = pass.draft.is_due(build.created + stack.upgrade.timeout, self.now);
            return building(if is_late { Severity::MayPass } else { Severity::Expected });
        }
        let log = build.ending.as_ref().map(|ending| format!(" Its log ends: {}", ending.last_words));
        let message = format!(
            "image {image} can be neither pulled nor built; mend that, and run `gpu-operator upgrade retry`. See {}.{}",
            build.describe(),
            log.unwrap_or_default(),
        );
        Some(Obstacle::overall(Severity::Stops, "BuildFailed", message))
    }
}

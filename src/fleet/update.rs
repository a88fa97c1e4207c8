//! How what the API server says gets into the fleet.

use jiff::Timestamp;

use super::{Eviction, Fleet, Gap, Key, Kind, Name, Node, Object, Pod, PodKey, Policy, Seen, Source, Survey};

/// Each method says whether planning would see a difference.
pub trait Record: Sized {
    fn observe(fleet: &mut Fleet, kind: Kind, seen: Seen<Self>, source: Source) -> bool;
    fn observe_deletion(fleet: &mut Fleet, kind: Kind, seen: &Seen<Self>) -> bool;
}

impl<R> Seen<R> {
    pub fn key(&self, kind: Kind) -> Key {
        Key::new(kind, &self.namespace, &self.name)
    }
}

impl Record for Node {
    fn observe(fleet: &mut Fleet, _: Kind, seen: Seen<Self>, source: Source) -> bool {
        fleet.nodes.observe(seen.name.into(), seen.resource_version, seen.record, source)
    }

    fn observe_deletion(fleet: &mut Fleet, _: Kind, seen: &Seen<Self>) -> bool {
        fleet.nodes.observe_deletion(&seen.name.as_str().into(), seen.resource_version)
    }
}

impl Record for Policy {
    fn observe(fleet: &mut Fleet, kind: Kind, seen: Seen<Self>, source: Source) -> bool {
        fleet.policies.observe(seen.key(kind), seen.resource_version, seen.record, source)
    }

    fn observe_deletion(fleet: &mut Fleet, kind: Kind, seen: &Seen<Self>) -> bool {
        fleet.policies.observe_deletion(&seen.key(kind), seen.resource_version)
    }
}

impl Record for Object {
    fn observe(fleet: &mut Fleet, kind: Kind, seen: Seen<Self>, source: Source) -> bool {
        fleet.objects.observe(seen.key(kind), seen.resource_version, seen.record, source)
    }

    fn observe_deletion(fleet: &mut Fleet, kind: Kind, seen: &Seen<Self>) -> bool {
        fleet.objects.observe_deletion(&seen.key(kind), seen.resource_version)
    }
}

impl Record for (PodKey, Option<Pod>) {
    fn observe(fleet: &mut Fleet, _: Kind, seen: Seen<Self>, source: Source) -> bool {
        match seen.record {
            (key, Some(pod)) => fleet.pods.observe(key, seen.resource_version, pod, source),
            (key, None) => fleet.pods.observe_deletion(&key, seen.resource_version),
        }
    }

    fn observe_deletion(fleet: &mut Fleet, _: Kind, seen: &Seen<Self>) -> bool {
        // A pod's key holds its UID, so it cannot have been made anew.
        fleet.pods.observe_deletion(&seen.record.0, u64::MAX)
    }
}

impl Fleet {
    pub fn begin_relist(&mut self, kind: Kind, namespace: &str) {
        self.gaps.insert((kind, namespace.to_owned()), Gap::Loading);
        match kind {
            Kind::Node => self.nodes.begin_relist(|_, _| true),
            Kind::Pod => self.pods.begin_relist(|_, pod| pod.origin.namespace == namespace),
            _ if kind.is_policy() => self.policies.begin_relist(|key, _| key.kind == kind),
            _ => self.objects.begin_relist(|key, _| key.kind == kind && key.namespace == namespace),
        }
    }

    pub fn end_relist(&mut self, kind: Kind, namespace: &str) {
        self.gaps.remove(&(kind, namespace.to_owned()));
        match kind {
            Kind::Node => self.nodes.end_relist(|_, _| true),
            Kind::Pod => self.pods.end_relist(|_, pod| pod.origin.namespace == namespace),
            _ if kind.is_policy() => self.policies.end_relist(|key, _| key.kind == kind),
            _ => self.objects.end_relist(|key, _| key.kind == kind && key.namespace == namespace),
        }
    }

    /// Drops every record of a kind in a namespace.
    pub fn forget(&mut self, kind: Kind, namespace: &str) {
        self.begin_relist(kind, namespace);
        self.end_relist(kind, namespace);
    }

    /// Planning goes on after a break, or after the clock has jumped. Nothing waits for a time from before.
    pub fn resume(&mut self, now: Timestamp) {
        self.watched_since = now;
        self.refusals.values_mut().for_each(|refusal| refusal.retry_at = now);
        self.surveys.values_mut().for_each(|survey| survey.outdated |= survey.asked_at > now);
    }

    /// Takes in a survey, carrying on from the last so that a blocker does not flicker.
    pub fn note_survey(&mut self, vendor: &'static str, node: &Name, mut survey: Survey) {
        survey.first_asked_at = survey.asked_at;
        if let Some(last) = self.surveys.get(&(vendor, node.clone())) {
            if last.node_version == survey.node_version {
                survey.first_asked_at = last.first_asked_at.min(survey.asked_at);
                survey.repeats = if last.outdated { 0 } else { last.repeats.saturating_add(1) };
            }
            let mut tolerant = last.pods.iter().filter(|pod| pod.cannot_be_kept_away());
            let is_vacated = tolerant.any(|old| survey.pods.iter().all(|pod| pod.uid != old.uid));
            let earlier = last.vacated_at.map(|at| at.min(survey.asked_at));
            survey.vacated_at = is_vacated.then_some(survey.asked_at).or(earlier);
            for pod in &mut survey.pods {
                pod.refusal =
                    last.pods.iter().find(|old| old.uid == pod.uid).and_then(|old| old.refusal.clone());
            }
        }
        self.surveys.insert((vendor, node.clone()), survey);
    }

    pub fn survey_mut(&mut self, vendor: &'static str, node: &Name) -> Option<&mut Survey> {
        self.surveys.get_mut(&(vendor, node.clone()))
    }

    pub fn note_eviction(
        &mut self,
        vendor: &'static str,
        node: &Name,
        uid: &str,
        result: Result<Eviction, String>,
    ) {
        let pods = self.survey_mut(vendor, node).into_iter().flat_map(|survey| &mut survey.pods);
        for pod in pods.filter(|pod| pod.uid == uid) {
            pod.eviction = result.clone().unwrap_or(Eviction::Refused);
            pod.refusal = result.clone().err();
        }
    }
}

//! Which pods a report keeps. A large fleet's healthy ones are all alike, and would take gigabytes.

use std::collections::BTreeMap;

use serde_json::Value;

const OF_EACH_SORT: usize = 100;

/// How many pods of each DaemonSet have been seen: by its name, and by whether they are Ready.
#[derive(Default)]
pub struct Sample(BTreeMap<(String, bool), usize>);

impl Sample {
    pub fn keeps(&mut self, object: &Value) -> bool {
        let owner = &object["metadata"]["ownerReferences"][0];
        if owner["kind"] != "DaemonSet" {
            return true;
        }
        let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
        let is_ready = conditions.any(|it| it["type"] == "Ready" && it["status"] == "True");
        let seen = self.0.entry((owner["name"].to_string(), is_ready)).or_default();
        *seen += 1;
        *seen <= OF_EACH_SORT
    }

    pub fn left_out(&self) -> Option<String> {
        let count: usize = self.0.values().map(|seen| seen.saturating_sub(OF_EACH_SORT)).sum();
        (count > 0).then(|| {
            format!("{count} pods are left out; each DaemonSet has up to {OF_EACH_SORT} that are Ready, and as many that are not")
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn healthy_pods_crowd_out_neither_a_sick_one_nor_another_owners() {
        let pod = |kind, name, ready| {
            json!({
                "metadata": {"ownerReferences": [{"kind": kind, "name": name}]},
                "status": {"conditions": [{"type": "Ready", "status": ready}]},
            })
        };
        let mut sample = Sample::default();
        let mut kept = |pod: Value| (0..150).filter(|_| sample.keeps(&pod)).count();
        assert_eq!(kept(pod("DaemonSet", "a", "True")), 100);
        assert_eq!(kept(pod("DaemonSet", "a", "False")), 100);
        assert_eq!(kept(pod("DaemonSet", "b", "True")), 100);
        assert_eq!(kept(pod("ReplicaSet", "a", "True")), 150);
        assert!(sample.left_out().unwrap().starts_with("150 pods"));
    }
}

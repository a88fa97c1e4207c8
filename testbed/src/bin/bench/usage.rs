//! Reads what the operator has used.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use testbed::{Cluster, Operator, Request};

/// How long after the clock has stopped usage is read, so that trailing work counts.
pub const AFTERMATH: Duration = Duration::from_secs(10);

pub struct Usage {
    pub cpu: Duration,
    /// Oldest first, without those for the Lease.
    pub requests: Vec<Request>,
}

impl Usage {
    /// Since the process started.
    pub fn read(cluster: &Cluster, operator: &Operator) -> Result<Self> {
        let cpu = operator.cpu_time()?;
        let mut requests = cluster.requests(operator.user())?;
        requests.retain(|request| request.resource != "leases");
        Ok(Self { cpu, requests })
    }

    pub fn since(mut self, earlier: &Self) -> Self {
        Self { cpu: self.cpu - earlier.cpu, requests: self.requests.split_off(earlier.requests.len()) }
    }

    pub fn writes_to(&self, resource: &str) -> usize {
        self.count(|request| request.is_write() && request.resource == resource)
    }

    pub fn count(&self, counts: impl Fn(&Request) -> bool) -> usize {
        self.requests.iter().filter(|request| counts(request)).count()
    }

    pub fn by_verb_and_resource(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for Request { verb, resource, subresource, dry_run, .. } in &self.requests {
            let slash = if subresource.is_empty() { "" } else { "/" };
            let resource = if resource.is_empty() { "(discovery)" } else { resource };
            let note = if *dry_run { " (dry run)" } else { "" };
            *counts.entry(format!("{verb} {resource}{slash}{subresource}{note}")).or_default() += 1;
        }
        counts
    }
}

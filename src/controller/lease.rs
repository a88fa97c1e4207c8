//! Leader election. Writes carry the Lease's resource version, so two claimants cannot both win,
//! and all waits use this process's own monotonic clock.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, ResourceExt};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Shared;
use super::client::Client;

pub const NAME: &str = "gpu-operator";
/// How long a Lease must go unrenewed before another process takes it.
const DURATION: Duration = Duration::from_secs(15);
/// How long a renewal entitles us to write. The rest of the duration is for writes to land.
const VALIDITY: Duration = Duration::from_secs(10);
const PERIOD: Duration = Duration::from_secs(2);
/// For one try, so that a dead connection leaves time for another.
const PATIENCE: Duration = Duration::from_secs(4);

pub struct Election<'a> {
    shared: &'a Shared,
    api: Api<Lease>,
    identity: String,
    /// The version last seen, and since when.
    seen: Option<(String, Instant)>,
    /// As our last write left it, which saves reading it before the next.
    written: Option<Lease>,
}

impl<'a> Election<'a> {
    pub async fn new(shared: &'a Shared, name: &str) -> anyhow::Result<Self> {
        // A client of its own has one connection, where the shared one may have many dead ones to go through.
        let api = Api::namespaced(Client::connect().await?.writer, &shared.namespace);
        let identity = format!("{name}_{:x}", Timestamp::now().as_nanosecond());
        Ok(Self { shared, api, identity, seen: None, written: None })
    }

    pub async fn win(&mut self) {
        tracing::info!("waiting for Lease {}/{NAME}", self.shared.namespace);
        loop {
            match timeout(VALIDITY, self.claim()).await {
                Ok(Ok(true)) => return tracing::info!("leading"),
                // A standby is ready, or a rolling update of the Deployment could never end.
                Ok(Ok(false)) => self.shared.ready.set(true),
                Ok(Err(error)) => tracing::warn!("cannot claim the Lease: {error}"),
                Err(_) => tracing::warn!("cannot claim the Lease: no answer"),
            }
            sleep(PERIOD).await;
        }
    }

    /// Renews the Lease, and returns when it is lost.
    pub async fn hold(&mut self) {
        let mut pause = PERIOD;
        while let Some(deadline) = self.shared.leads_until.get().filter(|deadline| *deadline > Instant::now())
        {
            sleep(pause).await;
            let trouble = match timeout_at(deadline.min(Instant::now() + PATIENCE), self.claim()).await {
                Ok(Ok(true)) => None,
                Ok(Ok(false)) => return,
                Ok(Err(error)) => Some(error.to_string()),
                Err(_) => Some("no answer".into()),
            };
            pause = if trouble.is_some() { PERIOD / 2 } else { PERIOD };
            trouble.inspect(|trouble| tracing::warn!("cannot renew the Lease: {trouble}"));
        }
    }

    /// Lets a standby take over at once.
    pub async fn resign(&self) -> kube::Result<()> {
        let mut lease = self.api.get(NAME).await?;
        if lease.spec.get_or_insert_default().holder_identity.take().as_ref() == Some(&self.identity) {
            self.api.replace(NAME, &PostParams::default(), &lease).await?;
        }
        Ok(())
    }

    async fn claim(&mut self) -> kube::Result<bool> {
        let began = Instant::now();
        let mut lease = match self.written.take() {
            Some(lease) => lease,
            None => self.api.get_opt(NAME).await?.unwrap_or_default(),
        };
        let version = lease.resource_version().unwrap_or_default();
        self.seen.take_if(|(seen, _)| *seen != version);
        let unchanged_for = self.seen.get_or_insert((version.clone(), Instant::now())).1.elapsed();
        let (spec, now) = (lease.spec.get_or_insert_default(), Some(MicroTime(Timestamp::now())));
        if spec.holder_identity.as_ref() != Some(&self.identity) {
            if spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty())
                && unchanged_for < DURATION
            {
                return Ok(false);
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time.clone_from(&now);
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = Some(DURATION.as_secs() as i32);
        lease.metadata.name = Some(NAME.into());
        self.written = Some(match version.as_str() {
            "" => self.api.create(&PostParams::default(), &lease).await?,
            _ => self.api.replace(NAME, &PostParams::default(), &lease).await?,
        });
        self.shared.leads_until.set(Some(began + VALIDITY));
        Ok(true)
    }
}

//! All cluster I/O. It runs on one thread: watches fold events into the fleet while the loop
//! plans and writes.

pub mod client;
mod dispatch;
mod events;
mod lease;
mod metrics;
mod perform;
mod reconcile;
pub mod scope;
mod server;
pub mod survey;
mod watch;

pub use lease::NAME as LEASE;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::time::Instant;

use client::Client;
use lease::Election;
use metrics::Metrics;
use reconcile::Reconciler;

use crate::fleet::Fleet;
use crate::stack::Vendor;

pub struct Options {
    pub vendors: Vec<&'static Vendor>,
    /// The kubeconfig's or the pod's own if not given.
    pub namespace: Option<String>,
    pub operator_image: String,
    pub startup_taint: String,
    pub proxy: Vec<(&'static str, String)>,
    pub metrics_address: String,
    pub probe_address: String,
    /// The name under which to stand for election, if there is to be one.
    pub candidate: Option<String>,
}

struct Shared {
    client: Client,
    namespace: String,
    fleet: RefCell<Fleet>,
    /// The fleet has changed in a way that planning would see.
    changed: Notify,
    metrics: RefCell<Metrics>,
    ready: Cell<bool>,
    /// `None` when there is no election.
    leads_until: Cell<Option<Instant>>,
}

/// Runs until SIGTERM or SIGINT. Must be called inside a `LocalSet`. Stopping between any two
/// writes is safe, so nothing is drained first.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let client = Client::connect().await?;
    let shared = Rc::new(Shared {
        namespace: options.namespace.clone().unwrap_or_else(|| client.reader.default_namespace().to_owned()),
        client,
        fleet: RefCell::default(),
        changed: Notify::new(),
        metrics: RefCell::default(),
        ready: Cell::new(false),
        leads_until: Cell::new(None),
    });
    server::serve(&shared, &options.metrics_address, server::metrics).await?;
    server::serve(&shared, &options.probe_address, server::probes).await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), namespace = shared.namespace, "starting");

    let mut election = match &options.candidate {
        Some(name) => Some(Election::new(&shared, name).await?),
        None => None,
    };
    let lead = async {
        let reconciler = Reconciler::new(&shared, &options);
        let Some(election) = &mut election else { return reconciler.run().await };
        election.win().await;
        tokio::select! { () = election.hold() => {}, () = reconciler.run() => {} }
    };
    tokio::select! {
        () = lead => anyhow::bail!("lost the Lease; stopping so that the new leader acts alone"),
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("stopping");
    if let Some(election) = election
        && let Ok(Err(error)) = tokio::time::timeout(Duration::from_secs(3), election.resign()).await
    {
        tracing::warn!("cannot give up the Lease: {error}");
    }
    Ok(())
}

/// From a quarter of a second, doubling to half a minute.
fn backoff(failures: u32) -> Duration {
    Duration::from_millis(125 << failures.min(8))
}

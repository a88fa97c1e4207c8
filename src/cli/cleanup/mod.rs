//! `gpu-operator cleanup`: removes what an uninstall leaves, the drivers of idle nodes included.

mod marks;
mod node;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use futures::StreamExt;
use kube::api::ListParams;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use node::{Cleaner, Outcome};

use super::cluster::{Target, list_of};
use super::install::{Install, assumed_namespace};
use super::output::{self, count};
use crate::controller::LEASE;
use crate::controller::client::Client;
use crate::controller::survey::UNFINISHED;
use crate::fleet::{Fleet, Key, Kind, Meta, Name, Object, Seen, Source};
use crate::plan::elsewhere;
use crate::rollout::Parting;
use crate::stack::{DriverIdentity, Mount};

/// Either would write its labels again. NVIDIA's own operator has the first label too.
const WRITERS: &str = "app in (gpu-operator, gpu-operator-agent)";
const NODES_AT_ONCE: usize = 32;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// Clean busy nodes too. Their pods lose the driver
    #[arg(long)]
    force: bool,
}

impl Args {
    /// Says whether every node is clean.
    pub async fn execute(self, target: &Target) -> Result<bool> {
        let client = &target.connect().await?;
        let running = ListParams::default().labels(WRITERS).fields(UNFINISHED);
        if let Some(Meta { namespace, name, .. }) = list(client, Kind::Pod, "", running).await?.first() {
            bail!("pod {namespace}/{name} still runs; uninstall the operator first");
        }
        let (fleet, installs) = (daemon_sets(client).await?, Install::assumed(target));
        let mut drivers = fleet.objects.iter().filter(|(_, it)| DriverIdentity::is_on(it));
        if let Some((key, _)) =
            drivers.find(|(key, _)| target.namespace.as_ref().is_some_and(|it| *it != key.namespace))
        {
            bail!(
                "cleanup acts on the whole cluster, and {key} is in another namespace; leave out --namespace"
            );
        }
        let drivers = installs.iter().map(|install| &install.vendor.driver);
        let partings: Vec<_> = drivers.map(|names| Parting::new(names, &fleet)).collect();
        let cleaner = Cleaner {
            client,
            installs: &installs,
            partings: &partings,
            force: self.force,
            waits_until: Instant::now() + LONGEST_WAIT,
        };

        let nodes = list(client, Kind::Node, "", ListParams::default()).await?;
        let cleanings = futures::stream::iter(nodes).map(async |node| {
            let name = Name::from(node.name);
            (cleaner.clean(&name).await.with_context(|| format!("cannot clean node {name}")), name)
        });
        // No node is dropped in mid-write for another's error.
        let outcomes: Vec<_> = cleanings.buffered(NODES_AT_ONCE).collect().await;
        let (mut busy, mut pins) = (0, BTreeSet::new());
        for (outcome, name) in outcomes {
            match outcome? {
                Outcome::Untouched => {}
                Outcome::Cleaned => output::write(format!("node {name} cleaned\n"))?,
                Outcome::Busy(pod, pinned) => {
                    output::write(format!("node {name} skipped: pod {pod} uses a GPU\n"))?;
                    busy += 1;
                    pins.extend(pinned);
                }
            }
        }
        delete_drivers(client, &fleet, &pins).await?;
        if busy == 0 {
            forget_other_namespaces(client, &fleet).await?;
        }
        let named = ListParams::default().fields(&format!("metadata.name={LEASE}"));
        for lease in list(client, Kind::Lease, "", named).await? {
            let had_operands =
                fleet.objects.iter().any(|(key, it)| key.namespace == lease.namespace && it.is_ours());
            if had_operands || lease.namespace == assumed_namespace(target) {
                delete(client, Key::new(Kind::Lease, &lease.namespace, LEASE), &lease.uid).await?;
            }
        }
        if busy > 0 {
            let nodes = count(busy, "busy node");
            output::write(format!("{nodes} left as before; run this again later, or with --force\n"))?;
        }
        Ok(busy == 0)
    }
}

/// Those of every namespace, as nothing says any more where the policies were.
async fn daemon_sets(client: &Client) -> Result<Fleet> {
    let mut fleet = Fleet::default();
    let listed =
        list_of::<Seen<Object>>(client, &(Kind::DaemonSet, String::new()), ListParams::default()).await?;
    for seen in listed.into_iter().flatten() {
        fleet.objects.observe(seen.key(Kind::DaemonSet), seen.resource_version, seen.record, Source::Watch);
    }
    Ok(fleet)
}

/// A driver's second owner is the Namespace on which the operator noted where it runs.
async fn forget_other_namespaces(client: &Client, fleet: &Fleet) -> Result<()> {
    let ours = fleet.objects.iter().filter(|(_, object)| DriverIdentity::is_on(object));
    let homes = ours.flat_map(|(key, driver)| {
        driver
            .owners
            .iter()
            .filter(|owner| owner.kind == Kind::Namespace.name() && owner.name != key.namespace)
    });
    for home in BTreeSet::from_iter(homes.map(|owner| &owner.name)) {
        let patch = json!({"metadata": {"annotations": {elsewhere::ANNOTATION: null}}});
        client.merge::<IgnoredAny>(&Key::new(Kind::Namespace, "", home), &patch).await?;
    }
    Ok(())
}

/// With the copies of ConfigMaps and Secrets that only they mount.
async fn delete_drivers(client: &Client, fleet: &Fleet, pins: &BTreeSet<String>) -> Result<()> {
    let drivers = fleet.objects.iter().filter(|(_, object)| DriverIdentity::is_on(object));
    let (kept, unused): (Vec<_>, Vec<_>) = drivers.partition(|(key, _)| pins.contains(&key.name));
    let is_kept = |key: &Key| {
        let mount = (key.kind, key.name.clone());
        kept.iter()
            .any(|(driver, object)| driver.namespace == key.namespace && object.pods.mounts.contains(&mount))
    };
    for namespace in unused.iter().map(|(key, _)| &key.namespace).collect::<BTreeSet<_>>() {
        for kind in [Kind::ConfigMap, Kind::Secret] {
            for copy in list(client, kind, namespace, ListParams::default()).await? {
                let key = Key::new(kind, namespace, &copy.name);
                if copy.annotations.contains_key(Mount::ANNOTATION) && !is_kept(&key) {
                    delete(client, key, &copy.uid).await?;
                }
            }
        }
    }
    for (key, object) in unused {
        delete(client, key.clone(), &object.uid).await?;
    }
    Ok(())
}

async fn delete(client: &Client, key: Key, uid: &str) -> Result<()> {
    client.delete(&key, uid).await.with_context(|| format!("cannot delete {key}"))?;
    output::write(format!("{key} deleted\n"))
}

async fn list(client: &Client, kind: Kind, namespace: &str, params: ListParams) -> Result<Vec<Meta>> {
    #[derive(Deserialize)]
    struct Item {
        metadata: Meta,
    }
    let items = list_of::<Item>(client, &(kind, namespace.into()), params).await?;
    Ok(items.into_iter().flatten().map(|item| item.metadata).collect())
}

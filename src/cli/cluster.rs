//! Reads a cluster once, by lists, into the fleet that the operator would have.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Context;
use futures::future::try_join_all;
use kube::api::{ListMeta, ListParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::Request;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::snapshot::Snapshot;
use crate::VENDORS;
use crate::controller::client::{self, Client, collection};
use crate::controller::scope::{Scope, field_selector, scopes};
use crate::fleet::{Fleet, Gap, Key, Kind, Node, Object, Pod, PodKey, Policy, Record, Seen, Source};

const PAGE_SIZE: u32 = 500;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Target {
    /// The kubeconfig file to use, in place of KUBECONFIG
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true)]
    context: Option<String>,
    /// For status and upgrade, only the policies whose operands run here; also the namespace of manifests that name none
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
}

impl Target {
    pub fn names_a_cluster(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    pub async fn connect(&self) -> anyhow::Result<Client> {
        if !self.names_a_cluster() {
            return Client::connect().await;
        }
        let file = self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from)?;
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        Client::new(kube::Config::from_custom_kubeconfig(file, &options).await?)
    }

    pub fn covers(&self, key: &Key, policy: &Policy) -> bool {
        let home = policy.status["namespace"].as_str().unwrap_or(&key.namespace);
        self.namespace.as_ref().is_none_or(|namespace| namespace == home)
    }

    /// For the end of a message.
    pub fn place(&self) -> String {
        self.namespace.as_ref().map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default()
    }
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: ListMeta,
    items: Vec<T>,
}

pub async fn list<T: DeserializeOwned>(
    client: &Client,
    from: Request,
    params: ListParams,
) -> client::Result<Vec<T>> {
    let mut items = Vec::new();
    for_each(client, from, params, |item| items.push(item)).await?;
    Ok(items)
}

/// [`list`], holding one page at a time.
pub async fn for_each<T: DeserializeOwned>(
    client: &Client,
    from: Request,
    params: ListParams,
    mut take: impl FnMut(T),
) -> client::Result<()> {
    let mut params = params.limit(PAGE_SIZE);
    loop {
        let page: Page<T> = client.send(from.list(&params)).await?;
        page.items.into_iter().for_each(&mut take);
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(());
        }
    }
}

/// `None` if the kind's CRD is not installed.
pub async fn list_of<T: DeserializeOwned>(
    client: &Client,
    (kind, namespace): &Scope,
    params: ListParams,
) -> anyhow::Result<Option<Vec<T>>> {
    match list(client, collection(&Key::new(*kind, namespace, "")), params).await {
        Err(error) if error.code() == Some(404) => Ok(None),
        // Few people may list these, and a command can do without.
        Err(error) if error.code() == Some(403) && *kind == Kind::Namespace => Ok(Some(Vec::new())),
        listed => listed.map(Some).with_context(|| format!("cannot list {}", kind.plural())),
    }
}

pub fn policy_kinds() -> impl Iterator<Item = Kind> {
    VENDORS.iter().flat_map(|vendor| vendor.cluster_kinds).copied().filter(|kind| kind.is_policy())
}

pub async fn policies(client: &Client) -> anyhow::Result<Vec<(Key, Policy)>> {
    let mut found = Vec::new();
    for kind in policy_kinds() {
        let listed = list_of::<Seen<Policy>>(client, &(kind, String::new()), ListParams::default()).await?;
        found.extend(listed.into_iter().flatten().map(|seen| (seen.key(kind), seen.record)));
    }
    Ok(found)
}

/// Adds all that the operator watches. `narrow` gives the lists to make of a kind: none to leave it out.
pub async fn load(
    client: &Client,
    snapshot: &mut Snapshot,
    narrow: impl Fn(Kind, ListParams) -> Vec<ListParams>,
) -> anyhow::Result<()> {
    let mut done = BTreeSet::new();
    loop {
        let mut lists = Vec::new();
        for install in &snapshot.installs {
            for scope in scopes(&[install.vendor], &install.namespace, &snapshot.fleet) {
                let field_selector = field_selector(scope.0, &install.namespace);
                if done.insert((scope.clone(), field_selector.clone())) {
                    let narrowed = narrow(scope.0, ListParams { field_selector, ..ListParams::default() });
                    lists.extend(narrowed.into_iter().map(|params| fetch(client, scope.clone(), params)));
                }
            }
        }
        if lists.is_empty() {
            return Ok(());
        }
        try_join_all(lists).await?.into_iter().for_each(|add| add(&mut snapshot.fleet));
    }
}

/// But for Events, which change nothing in a plan.
pub fn everything(kind: Kind, params: ListParams) -> Vec<ListParams> {
    Vec::from_iter((kind != Kind::Event).then_some(params))
}

type Addition = Box<dyn FnOnce(&mut Fleet)>;

async fn fetch(client: &Client, scope: Scope, params: ListParams) -> anyhow::Result<Addition> {
    match scope.0 {
        Kind::Node => fetch_as::<Node>(client, scope, params).await,
        Kind::Pod => fetch_as::<(PodKey, Option<Pod>)>(client, scope, params).await,
        kind if kind.is_policy() => fetch_as::<Policy>(client, scope, params).await,
        _ => fetch_as::<Object>(client, scope, params).await,
    }
}

async fn fetch_as<R>(client: &Client, scope: Scope, params: ListParams) -> anyhow::Result<Addition>
where
    R: Record + 'static,
    Seen<R>: DeserializeOwned,
{
    let listed = list_of::<Seen<R>>(client, &scope, params).await?;
    Ok(Box::new(move |fleet| match listed {
        None => drop(fleet.gaps.insert(scope, Gap::NotInstalled)),
        Some(items) => items.into_iter().for_each(|seen| _ = R::observe(fleet, scope.0, seen, Source::Watch)),
    }))
}

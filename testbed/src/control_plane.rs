//! Runs etcd, the API server, the controller manager and the scheduler.

use std::collections::BTreeMap;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Result, bail};
use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use kube::{Api, Client};
use serde_json::{Value, json};

use crate::credentials::{self, ADMIN, Credentials, SYSTEM};
use crate::port::Port;
use crate::scope::{Process, Scope};
use crate::{Tools, audit, wait_for};

/// etcd has no authentication, so it listens on sockets in the private directory. Older releases insist on
/// names that look like `host:port`.
const ETCD_SOCKET: &str = "etcd:0";
const PEER_URL: &str = "unix://peer:0";

const CONTROLLERS: &str = "clusterrole-aggregation,cronjob,daemonset,deployment,disruption,garbagecollector,\
    job,namespace,nodelifecycle,podgc,replicaset,replicationcontroller,resourceclaim-controller,\
    resourcequota,root-ca-cert-publisher,serviceaccount,statefulset,taint-eviction-controller,\
    ttl-after-finished";

/// The address of the Service `kubernetes`.
pub const SERVICE_HOST: &str = "10.96.0.1";

#[derive(Clone, Copy, PartialEq)]
pub enum Nodes {
    /// So there are no controllers and no scheduler either.
    None,
    Simulated,
    /// The API server listens on [`SERVICE_HOST`], which the caller's network namespace must have.
    Real,
}

pub struct ControlPlane {
    // Fields drop in order: the processes go before their directory.
    servers: Mutex<BTreeMap<&'static str, Process>>,
    port: Port,
    nodes: Nodes,
    pub tools: &'static Tools,
    pub credentials: Credentials,
    pub scope: Scope,
}

impl ControlPlane {
    pub async fn start(nodes: Nodes) -> Result<Self> {
        // rustls panics rather than choose when a build has two providers. An earlier choice stands.
        #[allow(deprecated, reason = "ring is the provider that kube is built with")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let tools = tokio::task::spawn_blocking(Tools::find).await??;
        let mut attempts_left = 3;
        loop {
            attempts_left -= 1;
            match Self::try_start(tools, nodes).await {
                // A program other than a testbed took the port.
                Err(error) if attempts_left > 0 && error.to_string().contains("address already in use") => {}
                outcome => return outcome,
            }
        }
    }

    async fn try_start(tools: &'static Tools, nodes: Nodes) -> Result<Self> {
        let scope = Scope::new()?;
        let plane = Self {
            servers: Mutex::default(),
            port: Port::reserve()?,
            nodes,
            tools,
            credentials: Credentials::create(&scope)?,
            scope,
        };
        plane.scope.write("audit-policy.json", audit::policy())?;
        for user in [ADMIN, SYSTEM] {
            std::fs::write(plane.kubeconfig_path(user), plane.kubeconfig(&plane.credentials.token(user)))?;
        }

        plane.run("etcd", plane.etcd())?;
        let socket = plane.scope.dir().join(ETCD_SOCKET);
        plane.wait_until("etcd", async || Ok(UnixStream::connect(&socket).map(drop)?)).await?;
        let client = plane.start_api_server().await?;
        if nodes != Nodes::None {
            plane.run("kube-scheduler", plane.component(&tools.scheduler))?;
            plane.restart_controller_manager()?;
            let accounts = Api::<ServiceAccount>::namespaced(client, "default");
            plane
                .wait_until("the controllers", async || Ok(accounts.get("default").await.map(drop)?))
                .await?;
        }
        Ok(plane)
    }

    pub fn kubeconfig_path(&self, user: &str) -> PathBuf {
        self.scope.dir().join(format!("{user}.kubeconfig"))
    }

    pub fn kubeconfig(&self, token: &str) -> String {
        self.kubeconfig_for(&self.url(), json!({"token": token}))
    }

    pub fn kubeconfig_for(&self, url: &str, login: Value) -> String {
        credentials::kubeconfig(url, &self.scope.dir().join("tls.crt"), login)
    }

    pub fn url(&self) -> String {
        let (host, port) = self.address();
        format!("https://{host}:{port}")
    }

    fn address(&self) -> (&str, u16) {
        match self.nodes {
            Nodes::Real => (SERVICE_HOST, 443),
            Nodes::None | Nodes::Simulated => ("127.0.0.1", self.port.number),
        }
    }

    pub fn audit_log(&self) -> PathBuf {
        self.scope.dir().join("audit.json")
    }

    /// The garbage collector looks for new kinds when it starts, and then only every 30 seconds.
    pub fn restart_controller_manager(&self) -> Result<()> {
        match self.nodes {
            Nodes::None => Ok(()),
            Nodes::Simulated | Nodes::Real => self.run("kube-controller-manager", self.controller_manager()),
        }
    }

    /// Kills the one that runs, if one does.
    pub async fn start_api_server(&self) -> Result<Client> {
        self.run("kube-apiserver", self.api_server())?;
        let client = credentials::client(&self.kubeconfig_path(SYSTEM)).await?;
        self.wait_until("the API server", async || api_server_ready(&client).await).await?;
        Ok(client)
    }

    pub fn ensure_running(&self) -> Result<()> {
        self.servers.lock().unwrap().values_mut().try_for_each(Process::ensure_running)
    }

    /// Waits for `check` to pass, and gives up as soon as a server has died.
    async fn wait_until(&self, what: &str, check: impl AsyncFn() -> Result<()>) -> Result<()> {
        wait_for(what, async || Ok(self.ensure_running().is_err() || check().await.map(|()| true)?)).await?;
        self.ensure_running()
    }

    /// In place of any earlier process of that name.
    fn run(&self, name: &'static str, mut command: Command) -> Result<()> {
        let mut servers = self.servers.lock().unwrap();
        servers.remove(name);
        servers.insert(name, self.scope.spawn(name, &mut command)?);
        Ok(())
    }

    fn server(&self, program: &Path) -> Command {
        let mut command = self.scope.local_command(program);
        // Trades memory for processor time, which is what parallel tests run short of.
        command.current_dir(self.scope.dir()).env("GOGC", "800").env("GOMEMLIMIT", "8GiB");
        command
    }

    fn etcd(&self) -> Command {
        let mut command = self.server(&self.tools.etcd);
        command.args([
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            "--quota-backend-bytes=8000000000",
            "--enable-grpc-gateway=false",
            "--heartbeat-interval=10",
            "--election-timeout=100",
            &format!("--listen-client-urls=unix://{ETCD_SOCKET}"),
            &format!("--advertise-client-urls=unix://{ETCD_SOCKET}"),
            &format!("--listen-peer-urls={PEER_URL}"),
            &format!("--initial-advertise-peer-urls={PEER_URL}"),
            &format!("--initial-cluster=default={PEER_URL}"),
        ]);
        if cfg!(target_arch = "aarch64") {
            command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
        }
        command
    }

    fn api_server(&self) -> Command {
        let (host, port) = self.address();
        let mut command = self.server(&self.tools.api_server);
        command.args([
            &format!("--etcd-servers=unix://{ETCD_SOCKET}"),
            &format!("--secure-port={port}"),
            &format!("--bind-address={host}"),
            &format!("--advertise-address={host}"),
            "--kubelet-preferred-address-types=InternalIP",
            // The `kubernetes` Service may not have a loopback endpoint.
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--tls-cert-file=tls.crt",
            "--tls-private-key-file=tls.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=accounts.pub",
            "--service-account-signing-key-file=accounts.key",
            "--allow-privileged",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            "--audit-policy-file=audit-policy.json",
            &format!("--audit-log-path={}", self.audit_log().display()),
            // In megabytes: never rotated.
            "--audit-log-maxsize=100000",
        ]);
        if self.nodes == Nodes::None {
            // No controller would take the not-ready taint off a new node, or make a default service account.
            command.arg("--disable-admission-plugins=TaintNodesByCondition,ServiceAccount");
        }
        command
    }

    /// What the controller manager and the scheduler have in common.
    fn component(&self, program: &Path) -> Command {
        let mut command = self.server(program);
        command.arg("--kubeconfig").arg(self.kubeconfig_path(SYSTEM));
        command.args(["--secure-port=0", "--leader-elect=false"]);
        command.args(["--kube-api-qps=5000", "--kube-api-burst=5000"]);
        command
    }

    fn controller_manager(&self) -> Command {
        let mut command = self.component(&self.tools.controller_manager);
        command.arg(format!("--controllers={CONTROLLERS}")).args([
            "--root-ca-file=tls.crt",
            // Simulated nodes send no heartbeats, but their conditions still turn into taints.
            "--node-monitor-grace-period=8760h",
            "--node-startup-grace-period=8760h",
            "--node-monitor-period=1s",
        ]);
        command
    }
}

async fn api_server_ready(client: &Client) -> Result<()> {
    let request = kube::core::Request::new("").get("readyz", &Default::default())?;
    let status = client.send(request.map(Into::into)).await?.status();
    if !status.is_success() {
        bail!("/readyz answers {status}");
    }
    Api::<Namespace>::all(client.clone()).get("default").await?;
    Ok(())
}

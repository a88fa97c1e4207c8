//! Runs the operator's binary against a cluster.

use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use serde_json::json;

use crate::credentials::OPERATOR_ADMIN;
use crate::port::Port;
use crate::scope::{Process, Scope};
use crate::wait::TIMED_OUT;
use crate::{Cluster, wait_for};

const ACCOUNT: &str = "gpu-operator";
const TOKEN_FILE: &str = "token";
const CLOCK_FILE: &str = "clock-shift";
const CLOCK_SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/preload/clock.rs");
const LOG_LINES_ON_FAILURE: usize = 200;
/// `/proc` counts time in ticks of 1/100 s.
const TICK: Duration = Duration::from_millis(10);

/// A running `gpu-operator run`, killed when dropped. Dropped during a panic, or after a wait has timed out,
/// it prints the end of its log.
pub struct Operator {
    process: Process,
    command: Command,
    user: String,
    metrics: Port,
    probes: Port,
    scope: Scope,
}

impl Operator {
    /// Starts `<binary> run <args>` under its service account, and does not wait for it to be ready.
    pub async fn start(
        cluster: &Cluster,
        binary: impl AsRef<Path>,
        namespace: &str,
        args: &[&str],
    ) -> Result<Self> {
        Self::start_at(&cluster.plane.url(), cluster, binary.as_ref(), namespace, args).await
    }

    /// [`Operator::start`] with another way to the API server, such as a [`Proxy`](crate::Proxy).
    pub async fn start_at(
        url: &str,
        cluster: &Cluster,
        binary: &Path,
        namespace: &str,
        args: &[&str],
    ) -> Result<Self> {
        let user = format!("system:serviceaccount:{namespace}:{ACCOUNT}");
        let token = cluster.operator_token(namespace).await?;
        Self::spawn(url, cluster, binary, namespace, (user, &token), |command, metrics, probes| {
            command.args(["run", "--metrics-bind-address", &metrics.address()]);
            command.args(["--health-probe-bind-address", &probes.address()]).args(args);
        })
    }

    /// Starts somebody else's operator as an administrator, with no arguments. It has no probes or metrics.
    pub fn start_rival(cluster: &Cluster, binary: &Path, namespace: &str) -> Result<Self> {
        let token = cluster.plane.credentials.token(OPERATOR_ADMIN);
        let identity = (OPERATOR_ADMIN.to_owned(), token.as_str());
        Self::spawn(&cluster.plane.url(), cluster, binary, namespace, identity, |_, _, _| {})
    }

    fn spawn(
        url: &str,
        cluster: &Cluster,
        binary: &Path,
        namespace: &str,
        (user, token): (String, &str),
        add_args: impl FnOnce(&mut Command, &Port, &Port),
    ) -> Result<Self> {
        let (scope, metrics, probes) = (Scope::new()?, Port::reserve()?, Port::reserve()?);
        // In a file, as a pod has it.
        let login = json!({"tokenFile": scope.write(TOKEN_FILE, token)?});
        let mut command = scope.local_command(binary);
        add_args(&mut command, &metrics, &probes);
        command
            .env("KUBECONFIG", scope.write("kubeconfig", cluster.plane.kubeconfig_for(url, login))?)
            .env("OPERATOR_NAMESPACE", namespace);
        let process = scope.spawn("operator", &mut command)?;
        Ok(Self { process, command, user, metrics, probes, scope })
    }

    /// Replaces its token in one step, as the kubelet does.
    pub fn set_token(&self, token: &str) -> Result<()> {
        self.replace_file(TOKEN_FILE, token)
    }

    /// Restarts the process with a wall clock that [`Operator::shift_clock`] can move.
    pub fn restart_with_loose_clock(&mut self) -> Result<()> {
        let library = self.scope.dir().join("clock.so");
        let mut rustc = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"));
        rustc.args(["--edition=2024", "--crate-type=cdylib", CLOCK_SOURCE, "-o"]).arg(&library);
        ensure!(rustc.status()?.success(), "cannot compile {CLOCK_SOURCE}");
        self.command.env("LD_PRELOAD", library).env("CLOCK_SHIFT", self.scope.dir().join(CLOCK_FILE));
        self.restart()
    }

    /// Puts its wall clock this far ahead of the true time.
    pub fn shift_clock(&self, shift: SignedDuration) -> Result<()> {
        self.replace_file(CLOCK_FILE, &shift.as_secs().to_string())
    }

    fn replace_file(&self, name: &str, contents: &str) -> Result<()> {
        Ok(std::fs::rename(self.scope.write("next", contents)?, self.scope.dir().join(name))?)
    }

    /// Starts the process again if it has exited, as the kubelet would. Then gives the last line of its log.
    pub fn revive(&mut self) -> Result<Option<String>> {
        let Some(last_line) = self.process.exit_status()?.map(|_| self.process.log_tail(1)) else {
            return Ok(None);
        };
        self.restart().map(|()| Some(last_line))
    }

    /// Awaits `work`, and fails with the end of the log if the process exits first.
    pub async fn during<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let exits = async {
            loop {
                self.process.ensure_running()?;
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        };
        tokio::select! { outcome = work => outcome, outcome = exits => outcome }
    }

    /// Its name for [`Cluster::requests`].
    pub fn user(&self) -> &str {
        &self.user
    }

    /// Standard output and error so far, across restarts.
    pub fn logs(&self) -> String {
        self.process.log()
    }

    pub fn metrics_url(&self) -> String {
        format!("http://{}/metrics", self.metrics.address())
    }

    pub async fn metrics(&self) -> Result<String> {
        let (code, body) = http_get(self.metrics_url()).await?;
        ensure!(code == 200, "/metrics answers {code}: {body}");
        Ok(body)
    }

    /// The status code and body of a path such as `/healthz` on the probe address.
    pub async fn probe(&self, path: &str) -> Result<(u16, String)> {
        http_get(format!("http://{}{path}", self.probes.address())).await
    }

    /// Waits for `/readyz` to answer 200. Fails at once if the process exits.
    pub async fn wait_ready(&mut self) -> Result<()> {
        let settled =
            async || Ok(self.process.exit_status()?.is_some() || self.probe("/readyz").await?.0 == 200);
        wait_for("the operator to be ready", settled).await?;
        self.process.ensure_running()
    }

    pub async fn wait_exit(&mut self) -> Result<ExitStatus> {
        wait_for("the operator to exit", async || Ok(self.process.exit_status()?.is_some())).await?;
        self.process.exit_status()?.context("the operator is still running")
    }

    /// Sends SIGTERM and waits for the exit.
    pub async fn terminate(&mut self) -> Result<ExitStatus> {
        self.signal("TERM")?;
        self.wait_exit().await
    }

    /// Sends a signal by name, such as `STOP` or `CONT`.
    pub fn signal(&mut self, name: &str) -> Result<()> {
        // An exited child keeps its ID until it is reaped, so after this check the ID is no stranger's.
        self.process.ensure_running()?;
        let kill = ["-c", r#"kill -s "$1" "$2""#, "sh", name, &self.process.id().to_string()];
        ensure!(Command::new("/bin/sh").args(kill).status()?.success(), "could not send the signal {name}");
        Ok(())
    }

    /// Sends SIGKILL and waits for the exit.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Kills the process if it runs, and starts another with the same arguments and ports.
    pub fn restart(&mut self) -> Result<()> {
        self.process.kill();
        self.process = self.scope.spawn("operator", &mut self.command)?;
        Ok(())
    }

    /// The largest resident size of the running process so far, in bytes.
    pub fn peak_rss(&self) -> Result<u64> {
        self.process.peak_rss()
    }

    pub fn rss(&self) -> Result<u64> {
        self.process.rss()
    }

    /// The user and system time of the running process.
    pub fn cpu_time(&self) -> Result<Duration> {
        let stat = self.process.proc_file("stat")?;
        // utime and stime are fields 14 and 15; the name, field 2, may hold spaces.
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        let ticks: Result<u32, _> =
            after_name.split_whitespace().skip(11).take(2).map(str::parse::<u32>).sum();
        Ok(TICK * ticks?)
    }
}

impl Cluster {
    /// A new token for the operator's service account.
    pub async fn operator_token(&self, namespace: &str) -> Result<String> {
        let create = ["create", "token", ACCOUNT, "--namespace", namespace, "--duration=720h"];
        Ok(self.kubectl(&create).await?.trim().to_owned())
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if std::thread::panicking() || TIMED_OUT.get() {
            eprintln!("--- end of the operator's log ---\n{}", self.process.log_tail(LOG_LINES_ON_FAILURE));
        }
    }
}

async fn http_get(url: String) -> Result<(u16, String)> {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
    let agent: ureq::Agent = config.timeout_global(Some(Duration::from_secs(30))).build().into();
    let get = move || {
        let mut response = agent.get(&url).call().with_context(|| format!("get {url}"))?;
        Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
    };
    tokio::task::spawn_blocking(get).await?
}

//! A reader's shell: bash in a stand-in for the checkout, with few programs and only the testbed to talk to.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use tempfile::TempDir;
use testbed::{Cluster, Tools};

use crate::{BINARY, ROOT};

/// Beside ours, kubectl and helm. None of them is given an address, so none can reach another host.
const PROGRAMS: [&str; 5] = ["bash", "grep", "ln", "openssl", "xargs"];
const ANOTHER_HOST: &str = r"://|s_client|--(server|kube-apiserver|kubeconfig|(kube-)?context|repo)[ =]";
/// The docs' own limits run to half an hour.
const LIMIT: Duration = Duration::from_secs(180);

pub struct Shell {
    home: TempDir,
}

impl Shell {
    pub fn new() -> Result<Self> {
        let (home, tools) = (tempfile::tempdir()?, Tools::find()?);
        let bin = home.path().join(".cargo/bin");
        fs::create_dir_all(&bin)?;
        symlink(BINARY, bin.join("gpu-operator"))?;
        symlink(&tools.kubectl, bin.join("kubectl"))?;
        symlink(&tools.helm, bin.join("helm"))?;
        for name in PROGRAMS {
            symlink(which::which(name).context(name)?, bin.join(name))?;
        }
        for directory in ["charts", "config", "crds", "docs"] {
            symlink(Path::new(ROOT).join(directory), home.path().join(directory))?;
        }
        Ok(Self { home })
    }

    /// Provides a file that a page takes the reader to have.
    pub fn write(&self, name: &str, contents: &str) -> Result<()> {
        Ok(fs::write(self.home.path().join(name), contents)?)
    }

    /// Gives standard output, if all of the command succeeds.
    pub async fn run(&self, cluster: &Cluster, command: &str) -> Result<String> {
        ensure!(!Regex::new(ANOTHER_HOST)?.is_match(command), "it may reach another host");
        // A watch never ends, so its first line has to do.
        let script = match command.contains("--watch") {
            true => format!("cd; read -r _ < <(exec {command}\n); kill $!"),
            false => format!("cd; {command}"),
        };
        let home = self.home.path().display();
        let kubeconfig = format!("KUBECONFIG={}", cluster.kubeconfig().display());
        // The first two only make kubectl and helm quicker.
        let env = [
            "-i",
            "GOGC=1000",
            "HELM_QPS=1000",
            &format!("HOME={home}"),
            &format!("PATH={home}/.cargo/bin"),
            &kubeconfig,
        ];
        let args = [&env[..], &["bash", "--norc", "-e", "-o", "pipefail", "-c", &script]].concat();
        tokio::time::timeout(LIMIT, cluster.run("/usr/bin/env".as_ref(), &args)).await?
    }
}

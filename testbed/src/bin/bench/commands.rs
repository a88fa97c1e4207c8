//! How long the command line and the chart take.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use testbed::Cluster;
use testbed::policy::{CHART, NAMESPACE};

use crate::report::row;

const RUNS: usize = 3;

/// `policy` is in the cluster already.
pub async fn run(binary: &Path, cluster: &Cluster, mut policy: Value) -> Result<()> {
    policy["spec"]["driver"]["version"] = "600.0.0".into();
    let dir = tempfile::tempdir()?;
    std::fs::write(dir.path().join("policy.yaml"), serde_saphyr::to_string(&policy)?)?;
    let lines = [
        "crds",
        "check -f policy.yaml",
        "render -f policy.yaml",
        "images -f policy.yaml",
        "diff -f policy.yaml",
        "status",
        "report -",
        "upgrade resume",
    ];
    for line in lines {
        let mut command = Command::new(std::path::absolute(binary)?);
        command.current_dir(&dir).env("KUBECONFIG", cluster.kubeconfig()).args(line.split(' '));
        let run = async || {
            let output = command.output()?;
            // With 1, `diff` and `status` say that there is something to see.
            let says_so = output.status.code() == Some(1) && !output.stdout.is_empty();
            ensure!(output.status.success() || says_so, "{}", String::from_utf8_lossy(&output.stderr));
            Ok(())
        };
        time(line, run).await?;
    }
    time("helm template", async || cluster.helm(&["template", CHART]).await.map(drop)).await?;
    let upgrade =
        ["upgrade", "gpu-operator", CHART, "--namespace", NAMESPACE, "--reuse-values", "--no-hooks"];
    time("helm upgrade", async || cluster.helm(&upgrade).await.map(drop)).await
}

async fn time(name: &str, mut run: impl AsyncFnMut() -> Result<()>) -> Result<()> {
    let mut times = [Duration::ZERO; RUNS];
    for time in &mut times {
        let start = Instant::now();
        run().await?;
        *time = start.elapsed();
    }
    times.sort();
    row(name, format!("{} ms", times[RUNS / 2].as_millis()));
    Ok(())
}

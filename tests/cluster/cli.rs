//! The commands that read a cluster, through one upgrade. What they foretell is held against what then happens.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Output, Stdio};

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Vendor;

use crate::world::*;

const SECRETS: [&str; 3] = ["hunter2-in-env", "hunter2-in-args", "p.9"];

fn command(world: &World, args: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.env_clear().arg("--kubeconfig").arg(world.kubeconfig()).args(args);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

fn run(world: &World, args: &[&str], input: &Value) -> Result<Output> {
    let mut child = command(world, args).spawn()?;
    // Most commands never read it.
    drop(child.stdin.take().unwrap().write_all(input.to_string().as_bytes()));
    Ok(child.wait_with_output()?)
}

#[track_caller]
fn ask(world: &World, args: &[&str], input: &Value, code: i32) -> String {
    let output = run(world, args, input).unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(code), "{args:?}: {printed}");
    println!("$ gpu-operator {}\n{printed:.3000}", args.join(" "));
    printed
}

#[track_caller]
fn ask_json(world: &World, args: &[&str], input: &Value, code: i32) -> Value {
    serde_json::from_str(&ask(world, &[args, &["-o", "json"]].concat(), input, code)).unwrap()
}

fn names(objects: &[Value]) -> BTreeSet<&str> {
    objects.iter().map(|object| text(&object["metadata"]["name"])).collect()
}

#[tokio::test]
async fn the_commands_tell_what_is_and_what_will_be() -> Result<()> {
    let rules = json!({"maxParallelUpgrades": 2, "maxUnavailable": 2});
    let world = World::idle(3, rules.clone()).await?;
    world.run_gpu_pods("serve", Vendor::Nvidia, &world.nodes[..2]).await?;
    world.run_job("train", Vendor::Nvidia, &world.nodes[2..]).await?;
    let policy = lean_policy(rules);
    a_settled_fleet(&world, &policy).await?;
    check_agrees_with_the_api_server(&world).await?;
    an_upgrade(&world, policy).await?;
    a_report(&world).await?;

    world.edit(json!({"toolkit": {"installDir": "opt"}})).await?;
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}});
    world.patch("Namespace", "", NAMESPACE, labels).await?;
    assert_mentions(
        &ask(&world, &["check"], &Value::Null, 1),
        &["spec.toolkit.installDir", "enforce=baseline", "2 errors"],
    );
    world.status("the stall", |status| holds(status, "Stalled")).await?;
    assert_mentions(&ask(&world, &["status"], &Value::Null, 1), &["Stalled", "InvalidSpec", "check -f"]);
    Ok(())
}

async fn a_settled_fleet(world: &World, policy: &Value) -> Result<()> {
    let none = &Value::Null;
    let is_available = async || {
        Ok(world.get("Deployment", NAMESPACE, "gpu-operator").await?["status"]["availableReplicas"] == 1)
    };
    world.wait_for("the operator's Deployment", is_available).await?;
    let status = ask(world, &["status"], none, 0);
    assert_mentions(
        &status,
        &["cluster-policy: Ready, 3 of 3 nodes ready", "570.1.1 on 3 nodes", "nvidia-operator-validator"],
    );
    assert!(!status.contains('\x1b') && !status.contains("warning"), "{status}");
    assert_mentions(
        &ask(world, &["status", "gpu-1"], none, 0),
        &["gpu-1: Ready", "8 nvidia.com/gpu", OLD, "nvidia-driver-daemonset-"],
    );
    ask(world, &["status", "nobody"], none, 2);
    ask(world, &["status", "-n", "default"], none, 1);
    ask(world, &["upgrade", "pause", "-n", "default"], none, 2);
    assert_eq!(ask(world, &["check"], none, 0), "ok: the cluster is ready\n");
    assert_eq!(ask(world, &["diff", "-f", "-"], policy, 0), "No changes.\n");
    assert_eq!(ask(world, &["diff", "-f", "-", "--replace"], policy, 0), "No changes.\n");

    let live = world.list("DaemonSet", NAMESPACE, "").await?;
    for args in [&["render", "--live"][..], &["render", "-f", "-", "--node", "os=ubuntu:22.04"]] {
        let output = Command::new(BINARY)
            .env("KUBECONFIG", world.kubeconfig())
            .args(args)
            .arg("-o=json")
            .stdin(file_of(policy)?)
            .output()?;
        let mut rendered =
            serde_json::from_slice::<Value>(&output.stdout)?["items"].as_array().unwrap().clone();
        rendered.retain(|object| object["kind"] == "DaemonSet");
        assert_eq!(names(&rendered), names(&live));
        // These hold a hash of the whole template.
        let hashes = |all: &[Value]| {
            BTreeSet::from_iter(
                all.iter().map(|it| it["spec"]["template"]["metadata"]["annotations"].to_string()),
            )
        };
        assert_eq!(hashes(&rendered), hashes(&live), "{args:?}");
    }
    Ok(())
}

fn file_of(contents: &Value) -> Result<std::fs::File> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(contents.to_string().as_bytes())?;
    Ok(file.reopen()?)
}

async fn check_agrees_with_the_api_server(world: &World) -> Result<()> {
    for (kind, spec, is_valid) in [
        (
            "ClusterPolicy",
            "{gfd: {enabled: on}, mig: ~, driver: {upgradePolicy: {timeoutSeconds: 60.0}}}",
            true,
        ),
        ("ClusterPolicy", "{gfd: {enabled: false, enabled: true}, nothing: ~}", true),
        ("ClusterPolicy", "{driver: {version: 580}}", false),
        ("ClusterPolicy", "{driver: {args: [a, ~]}}", false),
        ("ClusterPolicy", "{driver: {resources: {limits: {cpu: 0.5}}}}", false),
        ("ClusterPolicy", "{driver: {resources: {limits: {memory: 1GB}}}}", false),
        ("ClusterPolicy", "{cdi: {enabled: false, nriPluginEnabled: true}}", false),
        ("NVIDIADriver", "{default: true, nodeSelector: {}}", true),
        ("NVIDIADriver", "{default: true, nodeSelector: {a: b}}", false),
    ] {
        let version = if kind == "ClusterPolicy" { "v1" } else { "v1alpha1" };
        let mut file = tempfile::NamedTempFile::new()?;
        writeln!(
            file,
            "apiVersion: nvidia.com/{version}\nkind: {kind}\nmetadata: {{name: trial}}\nspec: {spec}"
        )?;
        let path = file.path().to_str().unwrap();
        let applied = world.kubectl(&["apply", "--dry-run=server", "-f", path]).await;
        assert_eq!(applied.is_ok(), is_valid, "{spec}: {applied:?}");
        ask(world, &["check", "-f", path], &Value::Null, i32::from(!is_valid));
    }
    Ok(())
}

async fn an_upgrade(world: &World, mut policy: Value) -> Result<()> {
    let (none, diff) = (&Value::Null, ["diff", "-f", "-"]);
    let driver =
        |policy: &Value| ask_json(world, &diff, policy, 1)["drivers"]["ClusterPolicy cluster-policy"].take();
    policy["spec"]["validator"] = json!({"env": [{"name": "A", "value": "b"}]});
    assert_mentions(
        &ask(world, &diff, &policy, 1),
        &["spec.validator.env", "nvidia-operator-validator restarts on 3 nodes", "No node is drained"],
    );
    policy["spec"].as_object_mut().unwrap().remove("validator");

    policy["spec"]["driver"]["version"] = json!(NEW);
    let mut impatient = policy.clone();
    for (seconds, fate) in [(0, "evictedJobs"), (60, "evictedIfLate")] {
        impatient["spec"]["driver"]["upgradePolicy"]["maxJobWaitSeconds"] = json!(seconds);
        assert_mentions(text(&driver(&impatient)["upgrades"][2][fate][0]), &["default/train-"]);
    }
    let printed = ask(world, &diff, &policy, 1);
    assert_mentions(
        &printed,
        &[
            "570.1.1 -> 580.2.2 drains 3 nodes",
            "2 waves of at most 2 nodes, starting with 1 canary",
            "waits for 1 job pod",
        ],
    );
    let turns = driver(&policy)["upgrades"].take();
    let foretold: BTreeSet<_> = turns
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|turn| turn["evicted"].as_array().unwrap())
        .map(text)
        .collect();
    let steered = ask_json(world, &["upgrade", "pause", "-n", NAMESPACE], none, 0);
    assert_eq!(steered, json!([{"object": "ClusterPolicy cluster-policy", "result": "paused"}]));
    assert_mentions(text(&driver(&policy)["held"]), &["paused"]);
    ask(world, &["upgrade", "resume"], none, 0);

    world.set_version(NEW).await?;
    world
        .status("the wait for the job", |status| {
            status["rollout"]["updated"] == 2
                && status["rollout"]["inProgress"] == 1
                && blocker(status, "WaitingForJobs").is_some()
        })
        .await?;
    let status = ask(world, &["status"], none, 0);
    assert_mentions(
        &status,
        &[
            "570.1.1 on 1 node, 580.2.2 on 2 nodes",
            "] 2/3 on 580.2.2",
            " left",
            "gpu-3 (Waiting",
            "maxJobWaitSeconds",
        ],
    );
    assert_mentions(&ask(world, &["status", "gpu-3"], none, 1), &["Upgrading, cordoned", "WaitingForJobs"]);

    let mut watch = command(world, &["status", "--watch"]).spawn()?;
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map_while(Result::ok);
    let saw_the_wait = lines.any(|line| line.contains("WaitingForJobs"));
    let finished =
        async { world.finish_pods("default", "app=train").await.and(world.finished(NEW).await) }.await;
    let saw_the_end = finished.is_ok() && lines.any(|line| line.contains("580.2.2 on 3 nodes"));
    watch.kill()?;
    watch.wait()?;
    finished?;
    assert!(saw_the_wait && saw_the_end);
    let removed = format!("{:?}", world.safe_journal().await?.removed_gpu_pods);
    assert_eq!((foretold.len(), world.journal().await?.removed_gpu_pods.len()), (2, 2), "{removed}");
    assert_mentions(&removed, &Vec::from_iter(foretold.iter().map(|pod| pod.trim_start_matches("default/"))));
    Ok(())
}

async fn a_report(world: &World) -> Result<()> {
    let env = json!([{"name": "PLAIN", "value": SECRETS[0]}, {"name": "PIN", "value": SECRETS[2]}]);
    let mut policy = lean_policy(json!({}));
    policy["spec"]["driver"]["version"] = json!(NEW);
    policy["spec"]["gfd"] = json!({"enabled": true, "env": env, "args": [format!("--login={}", SECRETS[1])]});
    // kubectl keeps a copy of it all in an annotation.
    world.apply(&policy.to_string()).await?;
    world.wait_for_ready_pods(NAMESPACE, "app=gpu-feature-discovery", 3).await?;

    let output = run(world, &["report", "-"], &Value::Null)?;
    assert!(output.status.success());
    let (mut files, mut all) = (BTreeSet::new(), String::new());
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(&output.stdout[..])).entries()? {
        let mut entry = entry?;
        files.insert(entry.path()?.file_name().unwrap().to_string_lossy().into_owned());
        let start = all.len();
        entry.read_to_string(&mut all)?;
        serde_json::from_str::<Value>(&all[start..])?;
    }
    assert_mentions(
        &format!("{files:?}"),
        &["status.json", "clusterpolicies.json", "nodes.json", "pods.json", "events.json"],
    );
    assert!(all.contains("PLAIN") && all.contains("--login=REDACTED") && all.contains(NEW));
    assert_eq!(SECRETS.map(|secret| all.contains(secret)), [false; 3]);
    Ok(())
}

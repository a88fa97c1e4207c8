//! Who is waited for, who is evicted, who stays and who is in the way.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Vendor, workload};

use crate::world::*;

const ALL_AT_ONCE: &str = r#"{"canary": {"nodes": 0}, "maxParallelUpgrades": 0, "maxUnavailable": "100%"}"#;

/// A controlled pod labelled `app=<name>` on `node`, which shows no sign of a GPU until `change`.
fn replica(name: &str, node: &str, change: impl FnOnce(&mut Value)) -> Value {
    let mut set = workload::gpu_pods(name, Vendor::Nvidia, &[node]).remove(0);
    let spec = &mut set["spec"]["template"]["spec"];
    spec["containers"][0]["resources"] = json!({});
    change(spec);
    set
}

fn asks_for_gpu(spec: &mut Value) {
    spec["containers"][0]["resources"] = json!({"limits": {"nvidia.com/gpu": "1"}});
}

fn bare_pod(name: &str, node: &str) -> Value {
    let mut pod = replica(name, node, asks_for_gpu)["spec"]["template"].take();
    pod["metadata"]["name"] = json!(name);
    pod["metadata"]["namespace"] = json!("default");
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": pod["metadata"], "spec": pod["spec"]})
}

#[tokio::test]
async fn a_disruption_budget_that_allows_nothing_is_named_and_the_other_nodes_finish() -> Result<()> {
    let world = World::busy(3, json!({})).await?;
    world.run_gpu_pods("precious", Vendor::Nvidia, &world.nodes[..1]).await?;
    world.create([workload::disruption_budget("keep-precious", "precious", 0)]).await?;
    let precious = world.uids("default", "app=precious").await?;
    world.set_version(NEW).await?;
    let status = world.halted("Progressing", 2).await?;
    let message = blocker(&status, "EvictionRefused").unwrap_or_default();
    assert_mentions(message, &[&world.nodes[0], "default/precious-", "keep-precious"]);
    assert!(!world.safe_journal().await?.ever_cordoned.contains(&world.nodes[0]));

    world.edit_rules(json!({"timeoutSeconds": 1})).await?;
    assert_mentions(stall(&world.halted("Stalled", 2).await?), &["keep-precious"]);
    assert_eq!(world.uids("default", "app=precious").await?, precious);
    world.edit_rules(json!({"timeoutSeconds": null})).await?;
    world.status("the edit to be seen", |_| true).await?;
    world.delete("PodDisruptionBudget", "default", "keep-precious").await?;
    world.finished(NEW).await.map(drop)
}

#[tokio::test]
async fn a_job_on_16_of_64_nodes_is_waited_for_or_else_disturbed_once() -> Result<()> {
    let world = World::idle(64, json!({"maxParallelUpgrades": 16})).await?;
    let job_nodes: Vec<_> = world.nodes.iter().step_by(4).cloned().collect();
    world.run_job("train", Vendor::Nvidia, &job_nodes).await?;
    world.set_version(NEW).await?;
    let waits = |status: &Value| status["rollout"]["updated"] == 48 && status["rollout"]["blocked"] == 16;
    let status = world.status("the job's nodes to wait", waits).await?;
    assert_mentions(blocker(&status, "WaitingForJobs").unwrap_or_default(), &["default/train-"]);
    assert!(holds(&status, "Ready") && !holds(&status, "Stalled"));
    world.finish_pods("default", "app=train").await?;
    world.finished(NEW).await?;
    let journal = world.safe_journal().await?;
    assert_eq!((journal.removed_gpu_pods.len(), journal.max_cordoned), (0, 16));

    world.run_job("again", Vendor::Nvidia, &job_nodes).await?;
    world.edit(json!({"driver": {"version": NEWER, "upgradePolicy": {"maxJobWaitSeconds": 0}}})).await?;
    world.finished(NEWER).await?;
    assert_eq!(world.safe_journal().await?.removed_gpu_pods.len(), 16);
    // Disturbed once: every pod was evicted before any of the nodes was handed back.
    let requests = world.requests(world.operator.user())?;
    let is_eviction = |request: &testbed::Request| request.subresource == "eviction" && !request.dry_run;
    let (first, last) = (requests.iter().position(is_eviction), requests.iter().rposition(is_eviction));
    let between = &requests[first.unwrap_or(0)..=last.unwrap_or(0)];
    assert_eq!(between.iter().filter(|request| is_eviction(request)).count(), 16);
    assert_eq!(
        between.iter().filter(|request| request.name.starts_with("nvidia-operator-validator")).count(),
        0
    );
    Ok(())
}

#[tokio::test]
async fn every_kind_of_gpu_user_leaves_and_bystanders_stay() -> Result<()> {
    let world = World::idle(1, json!({"gpuConsumers": [{"matchLabels": {"app": "listed"}}]})).await?;
    let node = &world.nodes[0];
    world.set_allocatable(node, "nvidia.com/mig-1g.10gb", 7).await?;
    let mig = json!({"limits": {"nvidia.com/mig-1g.10gb": "1"}});
    let template = replica("agent", node, asks_for_gpu)["spec"]["template"].take();
    world.create([
        replica("sidecar", node, |spec| {
            spec["initContainers"] = json!([{"name": "side", "image": "side", "restartPolicy": "Always", "resources": mig}]);
        }),
        replica("device", node, |spec| spec["volumes"] = json!([{"name": "gpu", "hostPath": {"path": "/dev/nvidia0"}}])),
        replica("variable", node, |spec| spec["containers"][0]["env"] = json!([{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}])),
        replica("listed", node, |_| {}),
        replica("bystander", node, |_| {}),
        json!({
            "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent", "namespace": "default"},
            "spec": {"selector": {"matchLabels": {"app": "agent"}}, "template": template},
        }),
    ]).await?;
    world.wait_for_ready_pods("default", "app", 6).await?;
    let (before, bystander) =
        (world.uids("default", "app").await?, world.uids("default", "app=bystander").await?);

    world.set_version(NEW).await?;
    world.finished(NEW).await?;
    world.wait_for_ready_pods("default", "app", 6).await?;
    assert_eq!(&world.uids("default", "app").await? & &before, bystander);
    world.safe_journal().await.map(drop)
}

#[tokio::test]
async fn a_pod_that_tolerates_everything_keeps_its_driver_and_its_node_is_handed_back() -> Result<()> {
    let world = World::idle(1, json!({})).await?;
    world
        .create([replica("clingy", &world.nodes[0], |spec| {
            // Its successor is pending until it has gone.
            spec["containers"][0]["resources"] = json!({"limits": {"nvidia.com/gpu": "8"}});
            spec["tolerations"] = json!([{"operator": "Exists"}]);
        })])
        .await?;
    world.wait_for_ready_pods("default", "app=clingy", 1).await?;
    world.set_version(NEW).await?;
    assert_mentions(&world.blocked("NotEmptied").await?, &["default/clingy-", "narrow its tolerations"]);
    assert_eq!(world.nodes_on(OLD).await?.len(), 1);
    assert_eq!(world.safe_journal().await?.cordoned_now.len(), 0);
    Ok(())
}

#[tokio::test]
async fn unmanaged_pods_and_local_data_go_only_as_the_policy_allows() -> Result<()> {
    let world = World::idle(2, serde_json::from_str(ALL_AT_ONCE)?).await?;
    let scratch = replica("scratch", &world.nodes[1], |spec| {
        asks_for_gpu(spec);
        spec["volumes"] = json!([{"name": "cache", "emptyDir": {}}]);
    });
    let mut spared = replica("spared", &world.nodes[1], |_| {});
    spared["spec"]["template"]["metadata"]["labels"]["nvidia.com/gpu-driver-upgrade-drain.skip"] =
        json!("true");
    let bystanders =
        [replica("stays", &world.nodes[0], |_| {}), replica("drained", &world.nodes[1], |_| {}), spared];
    world.create([bare_pod("notebook", &world.nodes[0]), scratch].into_iter().chain(bystanders)).await?;
    world.wait_for_ready_pods("default", "app", 5).await?;
    let (before, staying) =
        (world.uids("default", "app").await?, world.uids("default", "app in (stays,spared)").await?);

    world.set_version(NEW).await?;
    assert_mentions(&world.blocked("UnmanagedPod").await?, &["default/notebook", "force"]);
    assert_mentions(&world.blocked("LocalData").await?, &["default/scratch-", "deleteEmptyDir"]);
    world.halted("Stalled", 0).await?;
    assert_eq!(world.journal().await?.max_cordoned, 0);

    world
        .edit_rules(
            json!({"podDeletion": {"force": true}, "drain": {"enable": true, "deleteEmptyDir": true}}),
        )
        .await?;
    world.finished(NEW).await?;
    assert_eq!(&world.uids("default", "app").await? & &before, staying);
    world.safe_journal().await.map(drop)
}

#[tokio::test]
async fn selected_pods_are_waited_for_and_a_cordon_taken_over_meanwhile_outlives_us() -> Result<()> {
    let world = World::busy(1, json!({"waitForCompletion": {"podSelector": "app in (etl)"}})).await?;
    let node = &world.nodes[0];
    world.create([replica("etl", node, |_| {})]).await?;
    world.wait_for_ready_pods("default", "app=etl", 1).await?;
    world.set_version(NEW).await?;
    assert_mentions(&world.blocked("WaitingForJobs").await?, &["default/etl-"]);
    world.await_state(node, "wait-for-jobs-required").await?;
    assert_eq!(world.journal().await?.removed_gpu_pods, []);

    let cordon = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}, "spec": {"unschedulable": true}});
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, cordon.to_string())?;
    world.kubectl(&["apply", "--server-side", "-f", &file.path().to_string_lossy()]).await?;
    world.edit_rules(json!({"waitForCompletion": {"timeoutSeconds": 1}})).await?;
    world.finished(NEW).await?;
    assert_eq!(world.safe_journal().await?.cordoned_now.len(), 1);
    Ok(())
}

#[tokio::test]
async fn a_node_that_cannot_be_emptied_is_handed_back_once_and_consumers_outlive_the_policy() -> Result<()> {
    let consumers = json!([{"matchLabels": {"app": "pair"}}]);
    let world =
        World::idle(1, json!({"gpuConsumers": consumers, "podDeletion": {"timeoutSeconds": 1}})).await?;
    // Each eviction passes its dry run, but the first one uses up the budget.
    let mut pair = replica("pair", &world.nodes[0], |_| {});
    pair["spec"]["replicas"] = json!(2);
    world.create([pair, workload::disruption_budget("one-at-a-time", "pair", 1)]).await?;
    let allows_one = async || {
        Ok(world.get("PodDisruptionBudget", "default", "one-at-a-time").await?["status"]["currentHealthy"]
            == 2)
    };
    world.wait_for("the budget to allow one", allows_one).await?;
    world.set_version(NEW).await?;
    assert_mentions(&world.blocked("NotEmptied").await?, &["one-at-a-time", "upgrade retry"]);
    world.wait_for("the pods to be back", allows_one).await?;
    world.nudge(&world.nodes[0]).await?;
    assert_eq!(world.journal().await?.cordoned_now.len(), 0);

    let idle = world.add_nodes([testbed::Node::nvidia("idle")]).await?;
    world.wait_for_ready_pods(NAMESPACE, DRIVER_PODS, 2).await?;
    world.delete("ClusterPolicy", "", POLICY).await?;
    let is_unpinned = async |node: &str| {
        Ok::<_, anyhow::Error>(world.node(node).await?["metadata"]["labels"][testbed::policy::PIN].is_null())
    };
    world.wait_for("the idle node to lose its driver", async || is_unpinned(&idle[0]).await).await?;
    assert!(!is_unpinned(&world.nodes[0]).await?);
    world.delete("ReplicaSet", "default", &format!("pair-{}", world.nodes[0])).await?;
    world.wait_for("the other to follow", async || is_unpinned(&world.nodes[0]).await).await?;
    assert_eq!(world.node(&world.nodes[0]).await?["spec"]["taints"], Value::Null);
    Ok(())
}

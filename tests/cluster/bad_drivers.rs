//! A bad driver costs one node, briefly.

use anyhow::Result;
use serde_json::json;
use testbed::{Fault, Rule};

use crate::world::*;

#[tokio::test]
async fn a_driver_that_crash_loops_costs_one_of_a_hundred_nodes() -> Result<()> {
    let world = World::busy(100, json!({"maxParallelUpgrades": 10})).await?;
    world.add_rule(Rule::new(Fault::CrashLoop, NEW));
    world.set_version(NEW).await?;
    let status = world.halted("Stalled", 0).await?;

    let journal = world.safe_journal().await?;
    let disturbed = Vec::from_iter(journal.disturbed_nodes());
    assert_eq!((disturbed.len(), journal.ever_cordoned.len(), journal.cordoned_now.len()), (1, 1, 0));
    assert_eq!(world.nodes_on(OLD).await?.len(), 100);
    assert_mentions(stall(&status), &[NEW, disturbed[0], "CrashLoopBackOff"]);
    assert_eq!(world.metric("gpu_operator_rollout_stalled").await?, 1);
    assert_eq!(world.metric("gpu_operator_rollout_failed_nodes").await?, 1);
    Ok(())
}

#[tokio::test]
async fn a_driver_that_would_be_refused_or_cannot_be_pulled_cordons_nothing_until_it_can() -> Result<()> {
    let world = World::busy(3, json!({})).await?;
    let enforce = async |level: &str| {
        let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}});
        world.patch("Namespace", "", NAMESPACE, labels).await
    };
    enforce("baseline").await?;
    let probe =
        ["run", "probe", "--image=probe", "--privileged", "--dry-run=server", "--namespace", NAMESPACE];
    world.wait_for("Pod Security", async || Ok(world.kubectl(&probe).await.is_err())).await?;
    world.set_version(NEW).await?;
    world.status("the refusal", |status| status.to_string().contains("violates PodSecurity")).await?;

    let rule = world.add_rule(Rule::new(Fault::PullError, NEW));
    enforce("privileged").await?;
    let status = world.halted("Stalled", 0).await?;
    assert_mentions(stall(&status), &[&format!("nvcr.io/nvidia/driver:{NEW}-ubuntu22.04")]);
    assert_eq!(world.journal().await?.ever_cordoned.len(), 0);

    world.remove_rule(rule);
    world.finished(NEW).await?;
    world
        .wait_for("the pull pods to go", async || {
            Ok(world.uids(NAMESPACE, "gpu-operator.dev/task").await?.is_empty())
        })
        .await
}

#[tokio::test]
async fn halt_leaves_a_node_that_timed_out_until_a_retry() -> Result<()> {
    let world = World::busy(2, json!({"onFailure": "Halt", "timeoutSeconds": 3})).await?;
    let rule = world.add_rule(Rule::new(Fault::NeverReady, NEW));
    world.set_version(NEW).await?;
    let status = world.status("the failure", |status| stall(status).contains("timed out")).await?;
    assert_mentions(stall(&status), &[NEW, &world.nodes[0], "stays cordoned"]);
    world.await_state(&world.nodes[0], "upgrade-failed").await?;
    let held = world.node(&world.nodes[0]).await?;
    assert_eq!(held["spec"]["unschedulable"], true);
    assert_eq!(
        held["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/scale-down-disabled"],
        "true"
    );
    assert_eq!(world.journal().await?.driver_images(&world.nodes[0]).len(), 1);

    world.remove_rule(rule);
    world.edit_rules(json!({"timeoutSeconds": null})).await?;
    world.finished(NEW).await?;
    assert_eq!(world.safe_journal().await?.cordoned_now.len(), 0);
    Ok(())
}

#[tokio::test]
async fn the_users_test_decides_and_a_retry_tries_again() -> Result<()> {
    let job = json!({"image": "registry.example/burn-in:1", "command": ["burn", "a b; c"], "env": [{"name": "A", "value": "1"}]});
    let world = World::busy(2, json!({"validationJob": job})).await?;
    let failing = world.add_rule(Rule::new(Fault::Exit(3), "burn-in"));
    world.set_version(NEW).await?;
    let status = world.halted("Stalled", 0).await?;
    assert_mentions(stall(&status), &["validation job", "code 3"]);
    assert_eq!(world.nodes_on(OLD).await?.len(), 2);

    world.remove_rule(failing);
    world.add_rule(Rule::new(Fault::Exit(0), "burn-in"));
    assert_eq!(world.cli(&["upgrade", "retry"])?, "ClusterPolicy cluster-policy retried\n");
    world.finished(NEW).await?;
    world.safe_journal().await.map(drop)
}

#[tokio::test]
async fn a_canary_that_breaks_while_it_soaks_goes_back() -> Result<()> {
    let world =
        World::busy(3, json!({"canary": {"soakSeconds": 3600, "nodeSelector": {"canary": "yes"}}})).await?;
    world.set_version(NEW).await?;
    world.blocked("NoCanary").await?;
    let canary = &world.nodes[2];
    world.label(canary, json!({"canary": "yes"})).await?;
    let soaks =
        async || Ok(world.node(canary).await?["metadata"]["annotations"].to_string().contains("Soaking"));
    world.wait_for("the soak", soaks).await?;
    world.wait_for_ready_pods("default", "app=serve", 3).await?;

    world.add_rule(Rule::new(Fault::CrashLoop, NEW));
    assert_mentions(stall(&world.halted("Stalled", 0).await?), &[canary]);
    assert_eq!(world.nodes_on(OLD).await?.len(), 3);
    assert_eq!(world.safe_journal().await?.disturbed_nodes(), [canary.as_str()].into());
    Ok(())
}

#[tokio::test]
async fn after_the_canary_one_failure_is_passed_over_and_a_second_stops_the_rollout() -> Result<()> {
    let world = World::busy(5, json!({})).await?;
    world.add_rule(Rule::new(Fault::CrashLoop, NEW).on_node(&world.nodes[1]));
    world.add_rule(Rule::new(Fault::CrashLoop, NEW).on_node(&world.nodes[3]));
    world.set_version(NEW).await?;
    let status = world.halted("Stalled", 2).await?;
    assert_eq!((&status["rollout"]["failed"], &status["rollout"]["pending"]), (&json!(2), &json!(1)));
    assert_eq!(world.safe_journal().await?.ever_cordoned.len(), 4);
    Ok(())
}

#[tokio::test]
async fn a_bad_edit_of_the_drivers_config_map_is_rolled_back_to_the_old_contents() -> Result<()> {
    let world = World::busy(2, json!({})).await?;
    let metadata = json!({"name": "modules", "namespace": NAMESPACE});
    world.create([json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"nvidia.conf": "good"}})]).await?;
    world.edit(json!({"driver": {"kernelModuleConfig": {"name": "modules"}}})).await?;
    world.finished(OLD).await?;

    world.add_rule(Rule::new(Fault::Exit(1), "burn-in"));
    world.edit_rules(json!({"validationJob": {"image": "registry.example/burn-in:1"}})).await?;
    world.finished(OLD).await?;
    world.patch("ConfigMap", NAMESPACE, "modules", json!({"data": {"nvidia.conf": "bad"}})).await?;
    world.halted("Stalled", 0).await?;
    for pod in world.list("Pod", NAMESPACE, DRIVER_PODS).await? {
        let mut volumes = pod["spec"]["volumes"].as_array().into_iter().flatten();
        let name = volumes.find_map(|volume| volume["configMap"]["name"].as_str()).unwrap_or_default();
        let copy = world.get("ConfigMap", NAMESPACE, name).await?;
        assert_eq!((&copy["data"]["nvidia.conf"], &copy["immutable"]), (&json!("good"), &json!(true)));
    }
    world.safe_journal().await.map(drop)
}

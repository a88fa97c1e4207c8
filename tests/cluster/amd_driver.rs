//! AMD's managed driver, from its first install to its removal.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Fault, Node, Rule, Vendor};

use crate::amd_world::*;
use crate::world::{CHART, NAMESPACE, World, assert_mentions, blocker, holds, stall};

const TAINT: &str = "amd-gpu-driver-upgrade";
const READY_LABEL: &str = "kmm.node.kubernetes.io/gpu-operator.gpus.ready";
const VERSION_LABEL: &str = "kmm.node.kubernetes.io/version-module.gpu-operator.gpus";
const RETRY_LABEL: &str = "operator.amd.com/gpu-driver-upgrade-state";

#[tokio::test]
async fn a_driver_installs_upgrades_with_one_reboot_each_and_rolls_back() -> Result<()> {
    let mut world = World::with_amd_nodes(4).await?;
    world
        .create_config(json!({"upgradePolicy": {"maxParallelUpgrades": 3, "maxUnavailableNodes": 2}}))
        .await?;
    installs_without_a_cordon(&world).await?;
    world.run_gpu_pods("serve", Vendor::Amd, &world.nodes).await?;
    let strangers = run_somebody_elses_device_plugin(&world).await?;
    upgrades_although_the_operator_dies_during_a_reboot(&mut world).await?;
    assert_eq!(world.uids(NAMESPACE, "app=sriov").await?, strangers);
    rolls_back_and_obeys_the_retry_label(&world).await
}

async fn run_somebody_elses_device_plugin(world: &World) -> Result<BTreeSet<String>> {
    let (labels, pod) =
        (json!({"app": "sriov"}), json!({"containers": [{"name": "main", "image": "sriov"}]}));
    world
        .create([json!({
            "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "sriov-device-plugin", "namespace": NAMESPACE},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
        })])
        .await?;
    world.wait_for_ready_pods(NAMESPACE, "app=sriov", world.nodes.len()).await?;
    world.uids(NAMESPACE, "app=sriov").await
}

async fn installs_without_a_cordon(world: &World) -> Result<()> {
    world.amd_finished(OLD).await?;
    let status = world.await_modules("status", &["Install-Complete"; 4]).await?;
    assert_eq!(status["nodeModuleStatus"]["gpu-1"]["containerImage"], image(OLD));
    assert_eq!(status["driver"]["availableNumber"], 4);
    let labels = &world.node("gpu-1").await?["metadata"]["labels"];
    assert_eq!([&labels[READY_LABEL], &labels[VERSION_LABEL]], ["", OLD]);
    let journal = world.journal().await?;
    assert_eq!((journal.max_cordoned, journal.reboots.len(), journal.builds.len()), (0, 0, 0));
    Ok(())
}

async fn upgrades_although_the_operator_dies_during_a_reboot(world: &mut World) -> Result<()> {
    world.let_reboots_hang(true);
    world.edit_amd_driver(json!({"version": NEW})).await?;
    let canary = world.await_readiness("gpu-1", false).await?;
    let taint = json!({"key": TAINT, "value": "true", "effect": "NoSchedule"});
    assert!(canary["spec"]["taints"].as_array().is_some_and(|taints| taints.contains(&taint)), "{canary:#}");
    let waiting = "Upgrade-Not-Started";
    world.await_modules("status", &["Reboot-In-Progress", waiting, waiting, waiting]).await?;

    // One successor finds the node down, and the next finds it back.
    world.operator.restart()?;
    world.operator.wait_ready().await?;
    world.operator.kill();
    world.let_reboots_hang(false);
    world.await_readiness("gpu-1", true).await?;
    world.operator.restart()?;

    world.amd_finished(NEW).await?;
    world.await_modules("status", &["Upgrade-Complete"; 4]).await?;
    let journal = world.safe_journal().await?;
    assert_eq!(journal.reboots, world.nodes.iter().map(|node| (node.clone(), 1)).collect());
    assert!(journal.max_cordoned <= 2 && journal.cordoned_now.is_empty(), "{journal:?}");
    for name in &world.nodes {
        let node = world.node(name).await?;
        assert_eq!(node["status"]["allocatable"]["amd.com/gpu"], "8");
        assert_eq!(node["metadata"]["labels"][VERSION_LABEL], NEW);
        assert!(!node["spec"].to_string().contains(TAINT));
    }
    Ok(())
}

async fn rolls_back_and_obeys_the_retry_label(world: &World) -> Result<()> {
    world.wait_for_ready_pods("default", "app=serve", 4).await?;
    world.reset_journal().await?;
    let rule = world.add_rule(Rule::new(Fault::CrashLoop, NEWER));
    world.edit_amd_driver(json!({"version": NEWER})).await?;
    let is_halted = |status: &Value| holds(status, "Stalled") && status["rollout"]["inProgress"] == 0;
    let status = world.config_status("the rollback", is_halted).await?;
    assert_mentions(stall(&status), &[NEWER, "gpu-1", "CrashLoopBackOff"]);
    world.await_modules("status", &["Upgrade-Failed", "Upgrade-Not-Started"]).await?;
    world.await_modules("containerImage", &[NEW; 4].map(image)).await?;
    world.wait_for_ready_pods("default", "app=serve", 4).await?;
    let journal = world.safe_journal().await?;
    assert_eq!((journal.disturbed_nodes(), journal.ever_cordoned.len()), (["gpu-1"].into(), 1));

    world.remove_rule(rule);
    world.label("gpu-1", json!({RETRY_LABEL: "upgrade-required"})).await?;
    world.amd_finished(NEWER).await?;
    assert_eq!(world.node("gpu-1").await?["metadata"]["labels"][RETRY_LABEL], Value::Null);
    world.safe_journal().await.map(drop)
}

#[tokio::test]
async fn missing_images_are_built_first_and_a_label_starts_a_manual_upgrade() -> Result<()> {
    let world = World::with_amd_nodes(3).await?;
    a_first_install_waits_for_one_build(&world).await?;
    an_unsupported_os_is_named_and_the_others_go_on(&world).await?;
    world.run_gpu_pods("serve", Vendor::Amd, &world.nodes).await?;
    only_the_relabelled_node_is_upgraded(&world).await?;
    a_failed_build_shows_its_log_and_cordons_nothing(&world).await
}

/// Waits until status tells of a build, and its pod has been seen. Gives the number of builds so far.
async fn await_build(world: &World) -> Result<usize> {
    world.config_status("a build", |status| blocker(status, "Building").is_some()).await?;
    world.wait_for("its pod", async || Ok(!world.journal().await?.builds.is_empty())).await?;
    Ok(world.journal().await?.builds.len())
}

async fn a_first_install_waits_for_one_build(world: &World) -> Result<()> {
    world.add_rule(Rule::new(Fault::Unbuilt, &image(OLD)));
    world.create_config(json!({})).await?;
    await_build(world).await?;
    let rule = world.add_rule(Rule::builds_exit(0, "pushed"));
    world.amd_finished(OLD).await?;
    world.remove_rule(rule);
    assert_eq!(world.journal().await?.builds.len(), 1);
    Ok(())
}

async fn an_unsupported_os_is_named_and_the_others_go_on(world: &World) -> Result<()> {
    world.add_nodes([Node::amd("odd").os("talos", "1.9"), Node::amd("fine")]).await?;
    let is_named = |status: &Value| holds(status, "Stalled") && status["nodes"]["ready"] == 4;
    assert_mentions(stall(&world.config_status("the odd node", is_named).await?), &["node odd", "talos 1.9"]);
    assert_eq!(world.journal().await?.driver_images("fine"), [image(OLD)]);
    world.kubectl(&["delete", "node", "odd", "fine"]).await?;
    world.amd_finished(OLD).await.map(drop)
}

async fn only_the_relabelled_node_is_upgraded(world: &World) -> Result<()> {
    world.reset_journal().await?;
    world.edit_amd_driver(json!({"version": NEW})).await?;
    world.config_status("nodes to wait", |status| status["rollout"]["pending"] == 3).await?;
    world.label("gpu-2", json!({VERSION_LABEL: NEW})).await?;
    world.await_modules("containerImage", &[OLD, NEW, OLD].map(image)).await?;
    let is_at_rest =
        |status: &Value| status["rollout"]["updated"] == 1 && status["rollout"]["inProgress"] == 0;
    world.config_status("one upgraded node", is_at_rest).await?;
    let journal = world.safe_journal().await?;
    assert_eq!((journal.disturbed_nodes(), journal.ever_cordoned.len()), (["gpu-2"].into(), 1));
    assert_eq!((journal.reboots.len(), journal.cordoned_now.len()), (0, 0));
    assert_eq!(world.node("gpu-2").await?["metadata"]["labels"][VERSION_LABEL], NEW);
    Ok(())
}

async fn a_failed_build_shows_its_log_and_cordons_nothing(world: &World) -> Result<()> {
    const LOG: &str = "E: Unable to locate package amdgpu-dkms";
    world.reset_journal().await?;
    world.add_rule(Rule::new(Fault::Unbuilt, &image(NEWER)));
    let failing = world.add_rule(Rule::builds_exit(100, LOG));
    world.edit_amd_driver(json!({"version": NEWER, "upgradePolicy": {"rebootRequired": false}})).await?;
    let status = world.config_status("the failure", |status| holds(status, "Stalled")).await?;
    assert_mentions(stall(&status), &[&image(NEWER), LOG]);
    assert_eq!(world.journal().await?.builds.len(), 1);

    world.remove_rule(failing);
    world.cli(&["upgrade", "retry"])?;
    await_build(world).await?;
    assert_eq!(world.journal().await?.max_cordoned, 0);
    world.add_rule(Rule::builds_exit(0, "pushed"));
    world.amd_finished(NEWER).await?;
    let journal = world.safe_journal().await?;
    assert_eq!((journal.builds.len(), journal.reboots.len()), (2, 0));
    Ok(())
}

#[tokio::test]
async fn deletion_cleans_up_around_dead_and_busy_nodes_and_passthrough_converges() -> Result<()> {
    let world = World::with_amd_nodes(3).await?;
    deletion_in_mid_upgrade_leaves_only_a_driver_that_is_in_use(&world).await?;
    for (driver_type, version) in [("vf-passthrough", OLD), ("pf-passthrough", "vfio-pci")] {
        world.reset_journal().await?;
        world.create_config(json!({"driverType": driver_type})).await?;
        world.amd_finished(version).await?;
        let labels = &world.node("gpu-1").await?["metadata"]["labels"];
        let label = |name: &str| &labels[format!("gpu.operator.amd.com/gpu-operator.gpus.{name}")];
        assert_eq!([label("driver"), label("vfio.ready")], [driver_type, ""]);
        let needs_gim = driver_type == "vf-passthrough";
        let gim = image(&format!("vf-passthrough-{OLD}"));
        assert_eq!(world.journal().await?.driver_images("gpu-1") == [gim], needs_gim);
        world.delete("DeviceConfig", NAMESPACE, CONFIG).await?;
        nothing_is_left(&world).await?;
    }
    Ok(())
}

async fn deletion_in_mid_upgrade_leaves_only_a_driver_that_is_in_use(world: &World) -> Result<()> {
    let [dead, busy, idle] = ["gpu-1", "gpu-2", "gpu-3"];
    world.create_config(json!({"upgradePolicy": {}})).await?;
    world.amd_finished(OLD).await?;
    world.run_job("train", Vendor::Amd, &[busy]).await?;
    world.let_reboots_hang(true);
    world.edit_amd_driver(json!({"version": NEW})).await?;
    world.await_readiness(dead, false).await?;
    assert!(world.amd_marks(dead).await?.iter().any(|mark| mark == TAINT));

    world.kubectl(&["delete", "deviceconfig", CONFIG, "--namespace", NAMESPACE, "--timeout=60s"]).await?;
    world.await_no_amd_marks(idle).await?;
    world.await_no_amd_marks(dead).await?;
    world.wait_for_ready_pods(NAMESPACE, AMD_DRIVER_PODS, 1).await?;
    assert!(world.find_pod(busy, |pod| pod.is_driver() && pod.is_serving()).is_some());

    world.finish_pods("default", "app=train").await?;
    world.let_reboots_hang(false);
    nothing_is_left(world).await?;
    assert_eq!(world.safe_journal().await?.removed_gpu_pods, []);
    Ok(())
}

async fn nothing_is_left(world: &World) -> Result<()> {
    for node in &world.nodes {
        world.await_no_amd_marks(node).await?;
    }
    let are_gone = async || {
        let pods = world.uids(NAMESPACE, "app!=gpu-operator").await?;
        Ok(pods.is_empty() && world.list("DaemonSet", NAMESPACE, "").await?.is_empty())
    };
    world.wait_for("pods and DaemonSets to go", are_gone).await
}

#[tokio::test]
async fn the_drivers_that_nodes_came_with_are_replaced_after_a_canary_and_not_in_a_pause() -> Result<()> {
    let world = World::with_amd_nodes(3).await?;
    for node in &world.nodes {
        world.set_allocatable(node, "amd.com/gpu", 8).await?;
    }
    world.add_rule(Rule::new(Fault::CrashLoop, OLD));
    world.create_config(json!({"upgradePolicy": {"paused": true, "maxUnavailableNodes": 3}})).await?;
    world.config_status("the pause", |status| status["rollout"]["phase"] == "Paused").await?;
    assert_eq!(world.journal().await?.driver_starts.len(), 0);

    world.edit_amd_driver(json!({"upgradePolicy": {"paused": false}})).await?;
    world.config_status("the canary to fail", |status| blocker(status, "InstallFailed").is_some()).await?;
    assert_eq!(world.journal().await?.driver_starts.len(), 1);
    world.edit_amd_driver(json!({"version": NEW})).await?;
    world.amd_finished(NEW).await.map(drop)
}

#[tokio::test]
async fn a_driver_in_another_namespace_outlasts_its_device_config_and_a_restart() -> Result<()> {
    const TEAM: &str = "team";
    let mut world = World::with_amd_nodes(2).await?;
    world.create_namespace(TEAM).await?;
    world.install_chart(CHART, NAMESPACE, &["--reuse-values", "--set=deviceConfigNamespaces={team}"]).await?;
    let config = json!({
        "apiVersion": "amd.com/v1alpha1", "kind": "DeviceConfig", "metadata": {"name": CONFIG, "namespace": TEAM},
        "spec": {"driver": {"image": "registry.example/amdgpu", "version": OLD}, "devicePlugin": {}},
    });
    world.create([config]).await?;
    world.status_of("DeviceConfig", TEAM, CONFIG, "Ready", |status| status["nodes"]["ready"] == 2).await?;
    world.run_gpu_pods("serve", Vendor::Amd, &world.nodes[..1]).await?;

    world.operator.kill();
    world.kubectl(&["delete", "deviceconfig", CONFIG, "--namespace", TEAM, "--cascade=foreground"]).await?;
    world.operator.restart()?;
    world.await_no_amd_marks(&world.nodes[1]).await?;
    world.wait_for_ready_pods(TEAM, AMD_DRIVER_PODS, 1).await?;

    // It also stays while the operator may not look at it.
    let binding = world.get("RoleBinding", TEAM, "gpu-operator").await?;
    world.patch("RoleBinding", TEAM, "gpu-operator", json!({"subjects": []})).await?;
    let can = ["auth", "can-i", "list", "daemonsets", "--namespace", TEAM, "--as", world.operator.user()];
    world.wait_for("the right to go", async || Ok(world.kubectl(&can).await.is_err())).await?;
    world.operator.kill();
    let earlier = world.requests(world.operator.user())?.len();
    world.operator.restart()?;
    let awaits_the_user = async || {
        let mut requests = world.requests(world.operator.user())?.into_iter().skip(earlier);
        Ok(requests.any(|it| it.verb == "watch" && it.resource == "pods" && it.namespace.is_empty()))
    };
    world.wait_for("the operator to wait for the GPU pod", awaits_the_user).await?;
    world.patch("RoleBinding", TEAM, "gpu-operator", json!({"subjects": binding["subjects"]})).await?;

    world.delete("ReplicaSet", "default", &format!("serve-{}", world.nodes[0])).await?;
    let is_tidy = async || {
        let home = world.get("Namespace", "", NAMESPACE).await?;
        Ok(world.list("DaemonSet", TEAM, "").await?.is_empty() && home["metadata"]["annotations"].is_null())
    };
    world.wait_for("the driver to go", is_tidy).await?;
    world.safe_journal().await.map(drop)
}

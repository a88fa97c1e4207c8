//! Faults between the operator and the cluster, in the middle of an install, an upgrade and a repair.
//! `docs/reliability.md` lists them. `make faults` runs the tests that are ignored here.

mod ordeal;
mod troubles;

use std::time::Duration;

use anyhow::Result;
use jiff::SignedDuration;
use serde_json::json;
use testbed::{Fault, Mishap, Rule};

use crate::world::*;
use ordeal::{Ordeal, Work};
use troubles::Trouble;

const ALL_WORK: [Work; 3] = [Work::Install, Work::Upgrade, Work::Repair];

#[tokio::test]
async fn work_goes_on_while_a_fifth_of_all_requests_go_wrong() -> Result<()> {
    const MISHAPS: [Mishap; 6] = [
        Mishap::Refuse(429),
        Mishap::Refuse(500),
        Mishap::Refuse(503),
        Mishap::Delay(Duration::from_millis(700)),
        Mishap::LoseReply,
        Mishap::LoseReply,
    ];
    let mut ordeal = Ordeal::new().await?;
    let mut rng = ordeal.rng.fork();
    ordeal.proxy.set_rule(move |_| MISHAPS.get(rng.usize(..5 * MISHAPS.len())).copied());
    for work in ALL_WORK {
        ordeal.begin(work).await?;
        ordeal.proxy.cut();
        ordeal.finish_unharmed(work).await?;
    }
    assert!(ordeal.proxy.take_calls().iter().any(|(call, mishap)| call.is_write() && mishap.is_some()));
    Ok(())
}

#[tokio::test]
#[ignore = "slow; `make faults` runs it"]
async fn one_quick_fault_after_another() -> Result<()> {
    use Trouble::{ExpiredWatches, GarbledState, MissingRight, RefusedPods, Throttling};
    let mut ordeal = Ordeal::new().await?;
    ordeal.undergo(RefusedPods, Work::Install).await?;
    let mut troubles = [ExpiredWatches, GarbledState, MissingRight, Throttling];
    ordeal.rng.shuffle(&mut troubles);
    for (trouble, work) in troubles.into_iter().zip([Work::Upgrade, Work::Repair].into_iter().cycle()) {
        ordeal.undergo(trouble, work).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_clock_that_jumps_past_the_timeout_does_not_condemn_a_good_driver() -> Result<()> {
    let mut world = World::idle(1, json!({})).await?;
    world.operator.restart_with_loose_clock()?;
    let slow = world.add_rule(Rule::new(Fault::NeverReady, NEW));
    world.set_version(NEW).await?;
    world.await_state(&world.nodes[0], "pod-restart-required").await?;
    world.operator.shift_clock(SignedDuration::from_hours(2))?;
    world.nudge(&world.nodes[0]).await?;
    world.remove_rule(slow);
    world.finished(NEW).await?;
    assert_eq!(world.journal().await?.driver_images(&world.nodes[0]).len(), 1);
    Ok(())
}

macro_rules! in_all_work {
    ($($name:ident: $trouble:expr,)*) => {$(
        #[tokio::test]
        #[ignore = "slow; `make faults` runs it"]
        async fn $name() -> Result<()> {
            let mut ordeal = Ordeal::new().await?;
            for work in ALL_WORK {
                ordeal.undergo($trouble, work).await?;
            }
            Ok(())
        }
    )*};
}

in_all_work! {
    silent_connections: Trouble::SilentConnections,
    token_rotates: Trouble::TokenRotates,
    frozen_leader: Trouble::FrozenLeader,
    api_server_restarts: Trouble::ApiServerRestarts,
    expired_watches: Trouble::ExpiredWatches,
    throttling: Trouble::Throttling,
    server_errors: Trouble::ServerErrors,
    slow_replies: Trouble::SlowReplies,
    lost_replies: Trouble::LostReplies,
    missing_right: Trouble::MissingRight,
    refused_pods: Trouble::RefusedPods,
    crd_deleted: Trouble::CrdDeleted,
    policy_deleted: Trouble::PolicyDeleted,
    daemon_sets_deleted: Trouble::DaemonSetsDeleted,
    clock_jumps_forward: Trouble::ClockJumps(2),
    clock_jumps_back: Trouble::ClockJumps(-2),
    garbled_state: Trouble::GarbledState,
    newer_state: Trouble::NewerState,
}

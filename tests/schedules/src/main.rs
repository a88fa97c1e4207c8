//! Drives the real planner through random schedules of crashes, lost and repeated writes, stale
//! and reordered events, meddling administrators, clock jumps, and GPUs that fail in mid-upgrade.

mod admin;
mod cluster;
mod operator;
mod promises;
mod vendor;

// Compiled from the operator's source, so that only what a schedule reaches is optimised.
// Optimising the whole library and its dependencies takes several times as long.
#[path = "../../../src"]
#[expect(dead_code, unused_imports, reason = "the vendors and the commands use the rest")]
mod planner {
    pub mod action;
    pub mod api;
    pub mod fleet;
    pub mod plan;
    pub mod rollout;
    pub mod stack;
}

use std::panic::catch_unwind;
use std::process::ExitCode;
use std::thread;

use clap::Parser;
use fastrand::Rng;
use jiff::SignedDuration;

use cluster::Cluster;
use operator::{Fate, Operator};
use planner::{action, api, fleet, plan, rollout, stack};

/// The system's allocator would take a third of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const FAULTY_STEPS: usize = 260;

struct Schedule {
    rng: Rng,
    cluster: Cluster,
    operator: Operator,
}

impl Schedule {
    fn run(seed: u64, verbose: bool) {
        let mut rng = Rng::with_seed(seed);
        let cluster = admin::install(&mut rng, verbose);
        let mut schedule = Self { operator: Operator::start(&cluster), cluster, rng };
        // Most schedules begin on a busy fleet that has just been given a new driver.
        if schedule.rng.u8(..8) > 0 {
            schedule.settle(|_| {});
            admin::begin_upgrade(&mut schedule.cluster, &mut schedule.rng);
        }
        for _ in 0..FAULTY_STEPS {
            schedule.faulty_step();
        }
        schedule.converge();
    }

    fn faulty_step(&mut self) {
        let Self { rng, cluster, operator } = self;
        match rng.u8(..100) {
            0..40 => {
                let fate = [Fate::Lost, Fate::Unanswered, Fate::Repeated].get(rng.usize(..24)).copied();
                operator.step(cluster, rng, fate.unwrap_or(Fate::Done));
            }
            40..62 => operator.receive_some(cluster, rng),
            62..82 => {
                let node = cluster.random_node(rng);
                cluster.tick(&node);
            }
            82..87 => cluster.schedule_work(rng),
            // A plan is performed within moments, so long waits fall between passes.
            92 if operator.is_between_passes() && rng.bool() => {
                cluster.log(|| "the clock jumps".into());
                cluster.now += SignedDuration::from_hours([-1, 1][rng.usize(..2)]);
                operator.notice_jump(cluster.now);
            }
            87..93 if operator.is_between_passes() => {
                cluster.now +=
                    SignedDuration::from_millis([300, 300, 2_000, 40_000, 700_000][rng.usize(..5)]);
            }
            93..95 => {
                cluster.log(|| "the operator crashes".into());
                *operator = Operator::start(cluster);
            }
            95.. => admin::meddle(cluster, rng),
            _ => {}
        }
    }

    /// Runs without faults until nothing is left to do. A person acts whenever the operator waits.
    fn settle(&mut self, person: fn(&mut Cluster)) {
        let Self { rng, cluster, operator } = self;
        for _ in 0..400 {
            while cluster.tick_all() {}
            operator.receive_all(cluster);
            if operator.pass(cluster, rng) {
                continue;
            }
            match operator.wake_at {
                Some(deadline) => cluster.now = deadline,
                None => return,
            }
            person(cluster);
        }
        panic!("the fleet never settles");
    }

    /// Once the faults stop, a person who mends what status names, and retries once, gets a fleet
    /// that is whole and is then left alone.
    fn converge(&mut self) {
        admin::mend(&mut self.cluster);
        self.settle(admin::take_back);
        admin::take_back(&mut self.cluster);
        admin::retry(&mut self.cluster);
        self.settle(|_| {});
        promises::converged(&self.cluster);
        self.cluster.now += SignedDuration::from_hours(24);
        self.operator = Operator::start(&self.cluster);
        assert!(!self.operator.pass(&mut self.cluster, &mut self.rng), "a settled fleet gets requests");
    }
}

#[derive(Parser)]
#[command(about)]
struct Options {
    /// How many schedules to run. A single one prints every step
    #[arg(long, default_value_t = 10_000)]
    count: u64,
    /// The seed of the first
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn main() -> ExitCode {
    let Options { count, seed: first } = Options::parse();
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let first_failure = |offset| {
        let mut seeds = (first + offset..first + count).step_by(threads);
        seeds.find(|seed| catch_unwind(|| Schedule::run(*seed, count == 1)).is_err())
    };
    let failed = thread::scope(|scope| {
        let workers: Vec<_> =
            (0..threads as u64).map(|offset| scope.spawn(move || first_failure(offset))).collect();
        workers.into_iter().filter_map(|worker| worker.join().unwrap()).min()
    });
    if let Some(seed) = failed {
        eprintln!("A schedule failed. See its steps with: make schedules SCHEDULES=1 SEED={seed}");
        return ExitCode::FAILURE;
    }
    println!("The promises held in {count} schedules.");
    ExitCode::SUCCESS
}

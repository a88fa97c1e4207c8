//! Status in words.

use std::fmt::{self, Display, Formatter};

use jiff::{SignedDuration, Timestamp};

use super::node::{NodeDriver, NodeStatus};
use super::overview::{Blocker, Overview, PolicyStatus};
use crate::api::status::{NodeRepair, RepairRun, RepairStatus, RepairStep, RolloutPhase, RolloutStatus};
use crate::cli::output::{BAD, BOLD, GOOD, SHOWN, WARN, count, span, table};

const BAR_WIDTH: u32 = 24;

impl Display for Overview {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.warnings.iter().try_for_each(|warning| writeln!(out, "{WARN}warning:{WARN:#} {warning}"))?;
        for (index, status) in self.policies.iter().enumerate() {
            out.write_str(if index > 0 { "\n" } else { "" })?;
            policy(out, status, self.now)?;
        }
        Ok(())
    }
}

fn policy(out: &mut Formatter, status: &PolicyStatus, now: Timestamp) -> fmt::Result {
    let PolicyStatus { kind, name, nodes, .. } = status;
    let total = count(nodes.total as usize, "node");
    writeln!(out, "{BOLD}{kind} {name}{BOLD:#}: {}, {} of {total} ready", state(status.state), nodes.ready)?;
    if status.state == "Pending" {
        writeln!(out, "  The operator has not seen the latest spec yet.")?;
    }
    let versions =
        status.drivers.iter().map(|(version, nodes)| format!("{version} on {}", count(*nodes, "node")));
    field(out, "Driver", versions)?;
    let rollout = status.rollout.iter().filter(|rollout| rollout.phase != RolloutPhase::Complete);
    field(out, "Rollout", rollout.map(|rollout| progress(rollout, status.seconds_left)))?;
    let upgrading =
        status.upgrading.iter().take(SHOWN).map(|(node, driver)| format!("{node} ({})", step(driver, now)));
    let more = status.upgrading.len().saturating_sub(SHOWN);
    field(out, "Upgrading", upgrading.chain((more > 0).then(|| format!("and {more} more"))))?;
    field(out, "Repair", status.repair.iter().map(repair_counts))?;
    field(out, "No effect", status.not_in_effect.iter().cloned())?;
    let operands = status.operands.iter().map(|it| {
        let image = it.image.rsplit('/').next().unwrap_or_default().to_owned();
        [it.name.clone(), format!("{}/{}", it.ready, it.wanted), it.updated.to_string(), image]
    });
    table(out, ["OPERAND", "READY", "UP-TO-DATE", "IMAGE"], operands)?;
    for node in status.repair.iter().flat_map(|repair| &repair.nodes) {
        repair(out, node, now)?;
        writeln!(out, "    History: {}", history(&node.history, now))?;
    }
    blockers(out, &status.blockers, now)
}

impl Display for NodeStatus {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let remarks = [(!self.kubelet_ready, ", its kubelet is not Ready"), (self.cordoned, ", cordoned")];
        let remarks: String = remarks.iter().filter(|(holds, _)| *holds).map(|(_, remark)| *remark).collect();
        writeln!(out, "{BOLD}Node {}{BOLD:#}: {}{remarks}", self.name, state(self.state))?;
        field(out, "System", [self.os.clone(), format!("kernel {}", self.kernel)].into_iter())?;
        let none = self.policies.is_empty().then(|| "none selects this node".to_owned());
        field(out, "Policy", self.policies.iter().cloned().chain(none))?;
        field(out, "Taints", self.taints.iter().cloned())?;
        field(out, "GPUs", self.gpus.iter().map(|(resource, amount)| format!("{amount} {resource}")))?;
        if let Some(driver) = &self.driver {
            let stage = driver.step.map(|_| step(driver, self.now)).or(driver.progress.clone());
            field(out, "Driver", std::iter::once(driver.version.clone()).chain(stage))?;
        }
        let has_history = !self.repair_history.is_empty();
        field(out, "Repairs", has_history.then(|| history(&self.repair_history, self.now)).into_iter())?;
        let pods = self.pods.iter().map(|it| {
            let state = if it.ready { "ready" } else { it.trouble.as_deref().unwrap_or("not ready") };
            let name = it.pod.clone().unwrap_or_else(|| format!("{} (no pod)", it.daemon_set));
            [name, it.restarts.to_string(), state.to_owned()]
        });
        table(out, ["POD", "RESTARTS", "STATE"], pods)?;
        self.repair.iter().try_for_each(|node| repair(out, node, self.now))?;
        blockers(out, &self.blockers, self.now)
    }
}

fn state(word: &str) -> String {
    let style = match word {
        "Ready" => GOOD,
        "Stalled" => BAD,
        _ => WARN,
    };
    format!("{style}{word}{style:#}")
}

fn field(out: &mut Formatter, label: &str, parts: impl Iterator<Item = String>) -> fmt::Result {
    let text = parts.collect::<Vec<_>>().join(", ");
    if text.is_empty() { Ok(()) } else { writeln!(out, "  {label:9}  {text}") }
}

fn step(driver: &NodeDriver, now: Timestamp) -> String {
    let known = driver.step.zip(driver.since);
    known.map(|(step, since)| format!("{step:?} for {}", span(now.duration_since(since)))).unwrap_or_default()
}

fn progress(rollout: &RolloutStatus, seconds_left: Option<i64>) -> String {
    let RolloutStatus { phase, version, updated, total, failed, .. } = rollout;
    let filled = (BAR_WIDTH * updated).checked_div(*total).unwrap_or(0).min(BAR_WIDTH);
    let bar: String = (0..BAR_WIDTH).map(|at| if at < filled { '#' } else { '-' }).collect();
    let failed = if *failed > 0 { format!(", {failed} failed") } else { String::new() };
    let left =
        seconds_left.map(|seconds| format!(", about {} left", span(SignedDuration::from_secs(seconds))));
    format!("[{bar}] {updated}/{total} on {version}, {phase:?}{failed}{}", left.unwrap_or_default())
}

fn repair_counts(RepairStatus { faulty, in_repair, limit, need_person, .. }: &RepairStatus) -> String {
    format!(
        "{faulty} faulty, {in_repair} out of service (at most {limit}), {need_person} waiting for a person"
    )
}

fn repair(out: &mut Formatter, repair: &NodeRepair, now: Timestamp) -> fmt::Result {
    let NodeRepair { node, fault, step, since, message, .. } = repair;
    let (style, time) =
        (if *step == RepairStep::Failed { BAD } else { WARN }, span(now.duration_since(since.0)));
    writeln!(out, "\n  {BOLD}{node}{BOLD:#} has {fault}: {style}{step:?}{style:#} for {time}")?;
    message.lines().try_for_each(|line| writeln!(out, "    {line}"))?;
    if *step == RepairStep::Failed && fault != "UnreadableState" {
        writeln!(
            out,
            "    Mend it, and give it the resume label to try again, or remove its taint to return it."
        )?;
    }
    Ok(())
}

fn history(runs: &[RepairRun], now: Timestamp) -> String {
    let tell = |RepairRun { fault, outcome, started }: &RepairRun| {
        let outcome = outcome.map_or("under way", |outcome| outcome.as_str());
        format!("{fault} {} ago ({outcome})", span(now.duration_since(started.0)))
    };
    if runs.is_empty() {
        "no earlier repair".into()
    } else {
        Vec::from_iter(runs.iter().map(tell)).join(", ")
    }
}

fn blockers(out: &mut Formatter, blockers: &[Blocker], now: Timestamp) -> fmt::Result {
    for same in blockers.chunk_by(|a, b| a.reason == b.reason) {
        writeln!(out)?;
        for Blocker { reason, message, since, .. } in same {
            writeln!(out, "  {WARN}{reason}{WARN:#} for {}: {message}", span(now.duration_since(*since)))?;
        }
        let advice = same[0].advice.filter(|_| !same[0].message.contains("run `gpu-operator"));
        advice.iter().try_for_each(|advice| writeln!(out, "    {advice}"))?;
    }
    Ok(())
}

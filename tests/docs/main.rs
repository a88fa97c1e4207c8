//! Every block of code in the docs is run, and every link followed.
//!
//! `page` finds the blocks, and `rules` says what each is and lists the few that cannot run here.

mod build;
mod links;
mod page;
mod rules;
mod samples;
mod shell;
mod tour;

use anyhow::{Result, ensure};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const BINARY: &str = env!("CARGO_BIN_EXE_gpu-operator");

/// Names every failure, so that one run shows all that there is to mend.
fn all_pass<'a>(outcomes: impl IntoIterator<Item = (&'a String, Result<()>)>) -> Result<()> {
    let outcomes: Vec<_> = outcomes.into_iter().collect();
    ensure!(!outcomes.is_empty(), "the docs have nothing of this kind");
    let failed = |(place, outcome): (_, Result<()>)| Some(format!("{place}: {:#}", outcome.err()?));
    let failures: Vec<_> = outcomes.into_iter().filter_map(failed).collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

//! Commands that are checked by what they name: make and cargo, which would run this test again or build for
//! minutes, and commands within a sentence, which have no cluster set up for them.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::page::PAGES;
use crate::rules::{PARTS, Rule, is_build};
use crate::{BINARY, ROOT, all_pass};

#[test]
fn every_target_variable_and_flag_that_is_named_exists() -> Result<()> {
    let blocks = PARTS.iter().filter(|part| part.rule == Some(Rule::Build));
    let spans = PAGES.iter().flat_map(|page| page.spans.iter().map(|span| (&page.path, span)));
    let spans = spans.filter(|(_, span)| is_build(span) || span.starts_with("gpu-operator "));
    let commands = blocks.map(|part| (&part.block.place, &part.text)).chain(spans);
    all_pass(commands.map(|(place, command)| (place, check(command).context(command.clone()))))
}

fn check(command: &str) -> Result<()> {
    let words = shlex::split(command).context("a quote is not closed")?;
    let mut words = words.iter().map(String::as_str).skip_while(|word| word.contains('='));
    let (program, args) = (words.next(), words.take_while(|word| *word != "--").collect::<Vec<_>>());
    match program {
        Some("make") => make(&args),
        Some("cargo") => cargo(&args),
        _ => accepts(BINARY, &args),
    }
}

fn make(args: &[&str]) -> Result<()> {
    let makefile = fs::read_to_string(Path::new(ROOT).join("Makefile"))?;
    for arg in args {
        let exists = match arg.split_once('=') {
            Some((variable, _)) => {
                [format!("$({variable})"), format!("{variable} ?=")].iter().any(|it| makefile.contains(it))
            }
            None => makefile.contains(&format!("\n{arg}:")),
        };
        ensure!(exists, "the Makefile has no {arg}");
    }
    Ok(())
}

fn cargo(args: &[&str]) -> Result<()> {
    for &[flag, name] in args.array_windows() {
        let exists = |path: String| Path::new(ROOT).join(path).exists();
        let is_test = exists(format!("tests/{name}.rs")) || exists(format!("tests/{name}/main.rs"));
        ensure!(flag != "--test" || is_test, "there is no test {name}");
    }
    // Not every machine has the subcommands that are programs of their own.
    if matches!(args.first(), Some(&("clippy" | "deny"))) { Ok(()) } else { accepts(env!("CARGO"), args) }
}

/// clap refuses an unknown command or flag before it comes to `--help`.
fn accepts(program: &str, args: &[&str]) -> Result<()> {
    let output = Command::new(program).args(args).arg("--help").output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

//! The modules of `src/` use each other only as the table in `docs/architecture.md` says.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const MAY_HAVE_EFFECTS: [&str; 3] = ["controller", "agent", "cli"];

/// Signs of waiting, of I/O and of a clock.
const EFFECTS: &str = r"(?x-u)
    \b(async|futures|hyper|tokio|tracing|anstream)\b
    | \bstd::(\{(?u:[^;])*\b)?(env|fs|io|net|os|process|thread|Instant|SystemTime)\b
    | \bkube::(\{(?u:[^;])*\b)?(Api|Client|Config|client|config|runtime)\b
    | \b(e?print(ln)?|dbg)! | ::(now|system)\b | \.elapsed\(";

/// Each module and those that it may use, in the table's order.
fn table() -> Vec<(&'static str, Vec<&'static str>)> {
    let rows = include_str!("../docs/architecture.md").lines().filter(|line| line.starts_with("| `src/"));
    let quoted = |cell: &'static str| cell.split('`').skip(1).step_by(2);
    let modules = rows.flat_map(|row| {
        let cells: Vec<_> = row.split('|').collect();
        let uses: Vec<_> = quoted(cells[3]).collect();
        quoted(cells[1]).map(move |path| (path["src/".len()..].trim_end_matches(".rs"), uses.clone()))
    });
    modules.collect()
}

/// The top-level module, path and code of each file, without comments and unit tests.
fn sources(path: &Path) -> Vec<(String, PathBuf, String)> {
    if let Ok(entries) = fs::read_dir(path) {
        return entries.flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    let module = path.iter().nth(1).unwrap().to_str().unwrap().trim_end_matches(".rs");
    if path.extension().is_none_or(|it| it != "rs") || ["lib", "main"].contains(&module) {
        return Vec::new();
    }
    let text = fs::read_to_string(path).unwrap();
    let code = text.lines().take_while(|line| *line != "mod tests {");
    let code: Vec<_> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
    vec![(module.into(), path.into(), code.join("\n"))]
}

/// The top-level modules that a file names, through `crate` or enough steps of `super`.
fn used_by<'c>(path: &Path, code: &'c str) -> Vec<&'c str> {
    let depth = path.iter().count() - 1 - usize::from(path.ends_with("mod.rs"));
    let from_root = Regex::new(&format!(r"(?:crate::|(?:super::){{{depth}}})((?-u:\w)+|\{{[^;]*)")).unwrap();
    let tails = from_root.captures_iter(code).map(|found| found.get(1).unwrap().as_str());
    let words = tails.flat_map(|tail| tail.split(|c: char| !c.is_alphanumeric()));
    words.flat_map(|word| if word == "VENDORS" { vec!["nvidia", "amd"] } else { vec![word] }).collect()
}

#[test]
fn each_row_of_the_table_uses_only_rows_above_it() {
    let mut above = Vec::new();
    for (module, uses) in table() {
        assert!(uses.iter().all(|used| above.contains(used)), "{module} uses {uses:?}");
        above.push(module);
    }
}

#[test]
fn a_module_uses_only_what_its_row_names() {
    let (table, mut wrong) = (table(), Vec::new());
    let row = |name: &str| table.iter().find(|(module, _)| *module == name);
    for (module, path, code) in sources(Path::new("src")) {
        let (_, allowed) = row(&module).unwrap_or_else(|| panic!("the table has no row for src/{module}"));
        let others = used_by(&path, &code).into_iter().filter(|used| *used != module && row(used).is_some());
        let forbidden = others.filter(|used| !allowed.contains(used));
        wrong.extend(forbidden.map(|used| format!("{} uses {used}", path.display())));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn only_the_controller_the_agent_and_the_commands_have_effects() {
    let (effects, mut wrong) = (Regex::new(EFFECTS).unwrap(), Vec::new());
    for (module, path, code) in sources(Path::new("src")) {
        if !MAY_HAVE_EFFECTS.contains(&module.as_str()) {
            wrong.extend(effects.find_iter(&code).map(|it| format!("{}: {}", path.display(), it.as_str())));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

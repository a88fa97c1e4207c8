//! Links within the repository.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::page::{PAGES, Page};
use crate::{ROOT, all_pass};

#[test]
fn every_link_leads_to_a_file_and_a_heading() -> Result<()> {
    let links = PAGES.iter().flat_map(|page| page.links.iter().map(move |link| (page, link)));
    let relative = links.filter(|(_, link)| !link.starts_with("https://"));
    all_pass(relative.map(|(page, link)| (&page.path, follow(page, link).context(link.clone()))))
}

fn follow(from: &Page, link: &str) -> Result<()> {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let root = Path::new(ROOT).canonicalize()?;
    let here = root.join(&from.path);
    let target = if file.is_empty() { here } else { here.with_file_name(file).canonicalize()? };
    let target = target.strip_prefix(root).context("it leaves the repository")?;
    let has_anchor = |page: &Page| target == &page.path && page.anchors.iter().any(|it| it == anchor);
    ensure!(anchor.is_empty() || PAGES.iter().any(has_anchor), "there is no such heading");
    Ok(())
}

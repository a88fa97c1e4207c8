//! Reads the Markdown files at the top of the repository and under `docs/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use github_slugger::Slugger;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::ROOT;

pub static PAGES: LazyLock<Vec<Page>> = LazyLock::new(|| {
    let root = Path::new(ROOT);
    let mut files = entries(root);
    let mut directories = vec![root.join("docs")];
    while let Some(directory) = directories.pop() {
        let (inner, plain): (Vec<_>, _) = entries(&directory).into_iter().partition(|path| path.is_dir());
        directories.extend(inner);
        files.extend(plain);
    }
    files.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    files.sort();
    files.iter().map(|path| Page::read(path)).collect()
});

#[derive(Default)]
pub struct Page {
    /// From the top of the repository.
    pub path: String,
    pub anchors: Vec<String>,
    pub links: Vec<String>,
    /// Code within a line of text.
    pub spans: Vec<String>,
    pub blocks: Vec<Block>,
}

pub struct Block {
    /// Its page and heading, as a link would name them.
    pub place: String,
    pub language: String,
    pub text: String,
}

impl Page {
    fn read(file: &Path) -> Self {
        let mut page =
            Self { path: file.strip_prefix(ROOT).unwrap().display().to_string(), ..Self::default() };
        let markdown = fs::read_to_string(file).unwrap();
        let (mut slugger, mut text, mut language) = (Slugger::default(), String::new(), None);
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(slugger.slug(&text)),
                // An indented block is a drawing.
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    language = Some(name.into_string());
                    text.clear();
                }
                Event::End(TagEnd::CodeBlock) => {
                    let place = format!("{}#{}", page.path, page.anchors.last().map_or("", String::as_str));
                    page.blocks.extend(language.take().map(|language| Block {
                        place,
                        language,
                        text: text.clone(),
                    }));
                }
                Event::Text(part) => text += &part,
                Event::Code(span) => {
                    text += &span;
                    page.spans.push(span.into_string());
                }
                _ => {}
            }
        }
        page
    }
}

fn entries(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}

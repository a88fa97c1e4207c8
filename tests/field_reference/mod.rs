//! The pages of `docs/fields/`: a table for each section of a resource, with what repeats given once.

mod schema;

use std::collections::BTreeMap;

use gpu_operator::amd::INERT;
use gpu_operator::api::crds;
use gpu_operator::nvidia::{INERT_IN_CLUSTER_POLICY, INERT_IN_NVIDIA_DRIVER};
use serde_json::{Value, json};

use schema::{description, element, fields, kubernetes_type, shape, steps_in, text, type_of};

/// A field that this many sections have word for word is described once, as a shared field.
const SHARED_FROM: usize = 4;
const SHARED: &str = "Shared fields";
const TABLE_HEAD: &str = "\n| Field | Type | Description |\n|---|---|---|\n";

/// By file name.
pub fn pages() -> BTreeMap<String, String> {
    let mut writer = Writer::default();
    crds::all().iter().map(|crd| writer.page(&json!(crd.spec))).collect()
}

#[derive(Default)]
struct Writer {
    /// Where each set of fields was first given: the resource, and a link.
    described: BTreeMap<String, (String, String)>,
    kind: String,
    /// The heading, which is also the path that the rows' names start from.
    section: String,
    shared: Vec<(String, Value)>,
    /// The fields with no effect that the page has yet to mark.
    inert: Vec<String>,
}

impl Writer {
    fn page(&mut self, crd: &Value) -> (String, String) {
        let (kind, version) = (text(&crd["names"]["kind"]), &crd["versions"][0]);
        let root = &version["schema"]["openAPIV3Schema"];
        let (inert, guide) = match kind {
            "ClusterPolicy" => (INERT_IN_CLUSTER_POLICY, "nvidia"),
            "NVIDIADriver" => (INERT_IN_NVIDIA_DRIVER, "nvidia"),
            "DeviceConfig" => (&INERT[..], "amd"),
            _ => (&[][..], ""),
        };
        self.kind = kind.into();
        self.inert = inert.iter().map(|path| format!("spec.{path}")).collect();
        self.shared = shared_fields(&root["properties"]["spec"]);

        let mut page =
            format!("<!-- Written by `make generate` from the types in src/api. -->\n\n# {kind}\n\n");
        page += &format!("`{}/{}`. {}\n", text(&crd["group"]), text(&version["name"]), description(root));
        if !inert.is_empty() {
            page += "\nA field marked **No effect** never has one. ";
            page +=
                &format!("[Some others](../{guide}.md#fields-with-no-effect) have none in certain cases.\n");
        }
        if !self.shared.is_empty() {
            self.section = SHARED.into();
            page +=
                &format!("\n## {SHARED}\n\nEach means the same wherever it is listed below.\n{TABLE_HEAD}");
            page.extend(self.shared.clone().iter().map(|(name, field)| self.rows(name, field, false)));
        }
        for (name, part) in fields(root) {
            // The larger fields of a spec get sections of their own.
            let mut part = part.clone();
            let larger: Vec<_> = fields(&part)
                .filter(|(_, it)| name == "spec" && self.has_section(it))
                .map(|(key, it)| (key.clone(), it.clone()))
                .collect();
            for (key, _) in &larger {
                part["properties"].as_object_mut().unwrap().remove(key);
            }
            page += &self.section(name, &part);
            page.extend(larger.iter().map(|(key, field)| self.section(&format!("{name}.{key}"), field)));
        }
        assert_eq!(self.inert, [""; 0], "{kind} has no such fields");
        (self.file(), page)
    }

    fn file(&self) -> String {
        format!("{}.md", self.kind.to_lowercase())
    }

    fn has_section(&self, field: &Value) -> bool {
        let is_new = kubernetes_type(field).is_none() && !self.described.contains_key(&shape(field));
        is_new && field["type"] == "object" && fields(field).count() > 1
    }

    fn section(&mut self, path: &str, field: &Value) -> String {
        self.section = path.into();
        let (about, rows) = self.describe("", field);
        format!("\n## `{path}`\n\n{about}\n{}{rows}", if rows.is_empty() { "" } else { TABLE_HEAD })
    }

    fn rows(&mut self, name: &str, field: &Value, is_required: bool) -> String {
        let (about, rows) = self.describe(name, field);
        let required = if is_required { ", required" } else { "" };
        format!("| `{name}` | {}{required} | {} |\n{rows}", type_of(field), about.replace('|', "\\|"))
    }

    /// What there is to say of a field, and the rows of those within it.
    fn describe(&mut self, name: &str, field: &Value) -> (String, String) {
        let path = join(&self.section, name);
        let mark =
            if self.inert.extract_if(.., |it| *it == path).count() > 0 { "**No effect.** " } else { "" };
        let (mut about, mut rows) = (format!("{mark}{}", description(field)), String::new());
        let (shape, within) = (shape(field), fields(field).count());

        let elsewhere = match (kubernetes_type(field), self.described.get(&shape)) {
            (Some(path), _) => Some(format!("Its fields are in `kubectl explain {path}`.")),
            (None, Some((kind, link))) if within > 1 => {
                let owner = if *kind == self.kind { String::new() } else { format!("a {kind}'s ") };
                Some(format!("It has the fields of {owner}{link}."))
            }
            // A lone field is named in the type.
            (None, Some(_)) => Some(String::new()),
            (None, None) => None,
        };
        if let Some(elsewhere) = elsewhere {
            about += &format!(" {elsewhere}");
            let prefix = format!("{path}.");
            for inner in self.inert.extract_if(.., |it| it.starts_with(&prefix)) {
                about += &format!(" **No effect:** `{}`.", &inner[prefix.len()..]);
            }
        } else if within > 0 {
            let shown = if self.section == SHARED { name } else { &path };
            let link = format!("[`{shown}`]({}#{})", self.file(), github_slugger::slug(&self.section));
            self.described.insert(shape, (self.kind.clone(), link));
            let (required, mut shared) = (element(field)["required"].as_array(), Vec::new());
            for (key, inner) in fields(field) {
                if self.shared.iter().any(|(name, field)| (name, field) == (key, inner)) {
                    shared.push(format!("`{key}`"));
                } else {
                    let is_required = required.is_some_and(|names| names.contains(&json!(key)));

                    rows += &self.rows(&join(&format!("{name}{}", steps_in(field)), key), inner, is_required);
                }
            }
            if !shared.is_empty() {
                about += &format!(" [Shared fields](#shared-fields): {}.", shared.join(", "));
            }
        }
        (about.trim_end().to_owned(), rows)
    }
}

/// Of several fields with one name, only the commonest is shared.
fn shared_fields(spec: &Value) -> Vec<(String, Value)> {
    let sections = fields(spec).map(|(_, section)| section).filter(|section| fields(section).count() > 1);
    let all: Vec<_> = sections.flat_map(fields).collect();
    let count = |field: &(&String, &Value)| all.iter().filter(|other| *other == field).count();
    let mut common: Vec<_> = all.iter().filter(|field| count(field) >= SHARED_FROM).collect();
    common.sort_by_key(|field| (field.0, usize::MAX - count(field)));
    common.dedup_by_key(|field| field.0);
    common.into_iter().map(|&(name, field)| (name.clone(), field.clone())).collect()
}

fn join(parent: &str, name: &str) -> String {
    format!("{parent}.{name}").trim_matches('.').to_owned()
}

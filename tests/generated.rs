//! The CRD files and the field reference are generated from the types. `make generate` rewrites them.

mod field_reference;

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use gpu_operator::api::crds;
use serde_json::{Value, json};

/// `kubectl apply` copies the whole object into an annotation, and annotations end here.
const ANNOTATION_LIMIT: usize = 256 * 1024;

fn is_updating() -> bool {
    env::var("UPDATE_GENERATED").is_ok_and(|value| value == "1")
}

#[test]
fn crd_files_match_the_types() {
    let wanted: BTreeMap<String, String> = crds::all()
        .iter()
        .map(|crd| (format!("{}_{}.yaml", crd.spec.group, crd.spec.names.plural), crds::to_yaml(crd)))
        .collect();

    assert_holds_only("crds", &wanted);
    assert_holds_only("charts/gpu-operator/crds", &wanted);
}

#[test]
fn the_field_reference_matches_the_crds() {
    assert_holds_only("docs/fields", &field_reference::pages());
}

fn assert_holds_only(directory: &str, wanted: &BTreeMap<String, String>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(directory);
    if is_updating() {
        fs::create_dir_all(&path).unwrap();
        for (name, text) in wanted {
            fs::write(path.join(name), text).unwrap();
        }
    }
    for (name, text) in wanted {
        assert!(
            fs::read_to_string(path.join(name)).is_ok_and(|stored| stored == *text),
            "{directory}/{name} is stale: run `make generate`"
        );
    }
    for entry in fs::read_dir(&path).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(wanted.contains_key(&name), "no type generates {directory}/{name}: delete it");
    }
}

#[test]
fn the_binary_holds_every_crd_as_the_types_give_it() {
    let held: [(String, Value); _] =
        crds::FILES.map(|(kind, text)| (kind.to_owned(), serde_saphyr::from_str(text).unwrap()));
    let wanted: Vec<_> = crds::all().iter().map(|crd| (crd.spec.names.kind.clone(), json!(crd))).collect();
    // The files have just been written anew, and the binary is built from them next.
    if !is_updating() {
        assert!(wanted == held);
    }
}

#[test]
fn crds_fit_a_plain_kubectl_apply() {
    for crd in crds::all() {
        let size = serde_json::to_vec(&crd).unwrap().len();
        assert!(size < ANNOTATION_LIMIT, "{} takes {size} bytes as JSON", crd.spec.names.kind);
    }
}

#[test]
fn every_property_has_a_description() {
    let mut missing = Vec::new();
    for crd in crds::all() {
        let schema = serde_json::to_value(&crd.spec.versions[0].schema).unwrap();
        assert!(schema["openAPIV3Schema"]["properties"]["status"].is_object());
        find_undescribed(&schema["openAPIV3Schema"], &crd.spec.names.kind, &mut missing);
    }
    assert!(missing.is_empty(), "these fields need a doc comment: {missing:#?}");
}

fn find_undescribed(schema: &Value, path: &str, missing: &mut Vec<String>) {
    for (name, member) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        if member["description"].as_str().is_none_or(str::is_empty) {
            missing.push(path.clone());
        }
        find_undescribed(member, &path, missing);
    }
    for element in ["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key)) {
        find_undescribed(element, path, missing);
    }
}

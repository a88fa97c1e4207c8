use serde_json::json;

use crate::{CONFIG, POLICY, Ran, run};

fn check(input: impl AsRef<[u8]>) -> Ran {
    run(&["check", "-f", "-"], input)
}

#[test]
fn every_sample_passes() {
    let ran = run(&["check", "-f=config/samples", "-f=config/samples/amd", "-f=config/samples/nvidia"], "");
    assert_eq!(ran.code, 0, "{ran:?}");
    assert!(ran.out.matches("ok: ").count() >= 6, "{ran:?}");
}

#[test]
fn each_mistake_is_named_with_its_line_and_what_was_meant() {
    let ran = check(format!(
        "{POLICY}spec:
  driver:
    verison: '580'
    version: 580.95
    upgradePolicy:
      kernelModuleType: open
      timeoutSeconds: 0
    env:
      - name: A
        value: yes
      - value: b
  mig: {{strategy: mixd}}
  toolkit: {{enabled: 'true'}}
"
    ));
    let expected = r#"<stdin>:6: error: spec.driver.verison: unknown field; did you mean version?
<stdin>:7: error: spec.driver.version: must be a string, not this number; put it in quotes
<stdin>:9: error: spec.driver.upgradePolicy.kernelModuleType: unknown field; did you mean spec.driver.kernelModuleType?
<stdin>:10: error: spec.driver.upgradePolicy.timeoutSeconds: must be at least 1
<stdin>:13: error: spec.driver.env[0].value: must be a string, not a boolean; put it in quotes
<stdin>:14: error: spec.driver.env[1].name: is required
<stdin>:15: error: spec.mig.strategy: "mixd" is not one of "none", "single", "mixed"; did you mean mixed?
<stdin>:16: error: spec.toolkit.enabled: must be true or false, not a string; remove the quotes
8 errors
"#;
    assert_eq!((ran.code, ran.out.as_str()), (1, expected));
}

#[test]
fn rules_the_operators_own_checks_and_bad_files_are_placed_too() {
    let plugin = "spec:\n  devicePlugin: {config: {name: sharing, default: any}}\n---\n";
    let sharing = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sharing}\ndata: {other: x}";
    for (input, finding) in [
        (
            format!("{POLICY}spec:\n  driver: {{usePrecompiled: true}}\n  gds: {{enabled: true}}"),
            ":6: error: spec.gds.enabled: cannot be true",
        ),
        (
            format!("{POLICY}spec:\n  toolkit:\n    installDir: opt"),
            ":6: error: spec.toolkit.installDir: \"opt\" is not an absolute path",
        ),
        (
            format!("{POLICY}{plugin}{sharing}"),
            ":5: error: spec.devicePlugin.config.default: ConfigMap sharing has no key any",
        ),
        (
            format!("{CONFIG}spec:\n  driver: {{enable: true, image: 'r.example/d:1'}}"),
            ":5: error: spec.driver.image: ",
        ),
        (
            format!("{CONFIG}spec:\n  driver:\n    upgradePolicy:\n      maxUnavailableNodes: half"),
            ":7: error: spec.driver.upgradePolicy.maxUnavailableNodes: must be a count",
        ),
        (POLICY.replace("v1", "v2"), ":1: error: apiVersion: must be nvidia.com/v1"),
        (
            POLICY.replace("ClusterPolicy", "Clusterpolicy"),
            ":2: error: kind: unknown kind Clusterpolicy; did you mean ClusterPolicy?",
        ),
        (POLICY.replace("cluster-policy", "GPU"), ":3: error: metadata.name: "),
        (format!("{POLICY}spec: a: b"), ":4: error: "),
        ("driver: {enabled: true}".into(), ":1: error: kind: a Kubernetes object needs this"),
        (POLICY.replace("nvidia.com", "kyverno.io"), "there is no ClusterPolicy"),
        (String::new(), "there is no ClusterPolicy"),
    ] {
        let ran = check(&input);
        assert!(ran.code == 1 && ran.out.contains(finding), "{input}\n{ran:?}");
    }
}

#[test]
fn inert_and_repeated_fields_are_remarked_on_and_pass() {
    let ran = run(
        &["check", "-f", "-", "-o", "json"],
        format!("{POLICY}spec:\n  psp: {{enabled: false}}\n  psp: {{enabled: true}}"),
    );
    let findings = json!([
        {"file": "<stdin>", "line": 5, "level": "warning", "field": "spec.psp", "message": "is given again further on, and only the last counts"},
        {"file": "<stdin>", "line": 6, "level": "note", "field": "spec.psp", "message": "has no effect"},
    ]);
    assert_eq!((ran.code, &ran.json()["findings"]), (0, &findings));
}

#[test]
fn files_as_people_save_them_render_what_the_clean_one_does() {
    let clean = format!(
        "{POLICY}spec:\n  dcgm: {{enabled: true}}\n  gfd: {{enabled: false}}\n  dcgmExporter: {{enabled: false}}\n"
    );
    let object: serde_json::Value = serde_saphyr::from_str(&clean).unwrap();
    let export = "{name: cluster-policy, uid: u, resourceVersion: '7', creationTimestamp: null}\nstatus: {state: ready}";
    let variants = [
        format!("\u{feff}# saved on Windows\n{clean}").replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        clean.replace("true", "yes").replace("false", "False").into(),
        format!("{POLICY}spec:\n  gfd: &off {{enabled: no}}\n  dcgmExporter: *off\n  dcgm: {{enabled: True, <<: *off}}\n  mig:").into(),
        format!("---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: n}}\n---\n---\n{clean}---\n").into(),
        format!("{object:#}").replace("  ", "\t").into(),
        json!({"apiVersion": "v1", "kind": "List", "items": [object]}).to_string().into(),
        clean.replace("{name: cluster-policy}", export).into(),
    ];
    let expected = run(&["images", "-f", "-"], &clean).out;
    assert!(expected.contains("/dcgm:") && !expected.contains("dcgm-exporter"), "{expected}");
    for variant in variants {
        let ran = run(&["images", "-f", "-"], &variant);
        assert_eq!(
            (ran.code, &ran.out),
            (0, &expected),
            "{}\n{}",
            String::from_utf8_lossy(&variant),
            ran.err
        );
        assert!(!ran.err.contains("warning"), "{}", ran.err);
    }
}

#[test]
fn huge_input_and_alias_bombs_are_refused() {
    let ran = check(vec![b'#'; (16 << 20) + 1]);
    assert!(ran.code == 2 && ran.err.contains("larger than 16 MiB"), "{ran:?}");
    for leaf in ["x".to_owned(), "x".repeat(1 << 18)] {
        let levels =
            (1..10).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
        let ran = check(format!("{POLICY}a0: &a0 {leaf}\n{}", levels.collect::<String>()));
        assert!(ran.code == 1 && (ran.out.contains("alias") || ran.out.contains("budget")), "{ran:?}");
    }
}

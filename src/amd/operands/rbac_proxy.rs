//! The proxy that lets only authorised clients reach the metrics exporter.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::SecurityContext;
use serde_json::json;

use super::metrics_exporter::PORT_NAME;
use crate::api::amd::{MetricsExporter, RbacConfig};
use crate::api::common::{NameRef, non_empty};
use crate::fleet::{Key, Kind};
use crate::stack::pod::{Container, Volume};
use crate::stack::{Problem, Stack, bounded_name};

const IMAGE: &str = "quay.io/brancz/kube-rbac-proxy:v0.18.1";
const FIELD: &str = "metricsExporter.rbacConfig";

/// The proxy's section, if it is switched on.
pub fn settings(exporter: &MetricsExporter) -> Option<&RbacConfig> {
    exporter.rbac_config.as_ref().filter(|proxy| proxy.enable == Some(true))
}

pub fn serves_https(proxy: &RbacConfig) -> bool {
    proxy.disable_https != Some(true)
}

/// Gives the container, and adds the Secret that it needs for static authorisation.
pub fn add(stack: &mut Stack, section: &RbacConfig, port: i32, upstream: i32) -> Result<Container, Problem> {
    let mut proxy = Container::new("kube-rbac-proxy-container", non_empty(&section.image).unwrap_or(IMAGE))
        .port(PORT_NAME, port);
    proxy.spec.security_context = Some(SecurityContext {
        run_as_user: Some(65532),
        allow_privilege_escalation: Some(false),
        ..Default::default()
    });
    // No `--v=10`: at that level the proxy logs its token reviews, and so its clients' tokens.
    let mut args = vec![format!("--upstream=http://127.0.0.1:{upstream}"), "--logtostderr=true".into()];

    if serves_https(section) {
        args.push(format!("--secure-listen-address=0.0.0.0:{port}"));
        if let Some(name) = holding(stack, Kind::Secret, &section.secret, "secret", &["tls.crt", "tls.key"])?
        {
            proxy = proxy.mount(Volume::secret("tls-certs", name, "/etc/tls").read_only());
            args.push("--tls-cert-file=/etc/tls/tls.crt".into());
            args.push("--tls-private-key-file=/etc/tls/tls.key".into());
        }
        let authority = &section.client_ca_config_map;
        if let Some(name) = holding(stack, Kind::ConfigMap, authority, "clientCAConfigMap", &["ca.crt"])? {
            proxy = proxy.mount(Volume::config_map("client-ca", name, "/etc/kube-rbac-proxy/ca").read_only());
            args.push("--client-ca-file=/etc/kube-rbac-proxy/ca/ca.crt".into());
        }
    } else {
        args.push(format!("--insecure-listen-address=0.0.0.0:{port}"));
    }

    if let Some(rule) = section.static_authorization.as_ref().filter(|rule| rule.enable == Some(true)) {
        let field = format!("{FIELD}.staticAuthorization.clientName");
        let client = non_empty(&rule.client_name).ok_or_else(|| {
            Problem::invalid(&field, "must be set, as an empty name would match every client")
        })?;
        let name = add_static_authorization(stack, client);
        proxy = proxy.mount(Volume::secret("static-auth-config", &name, "/etc/kube-rbac-proxy").read_only());
        args.push("--config-file=/etc/kube-rbac-proxy/config.yaml".into());
    }
    Ok(proxy.args(args))
}

/// Returns the Secret's name.
fn add_static_authorization(stack: &mut Stack, client: &str) -> String {
    let name = bounded_name(&stack.key.name, "-metrics-exporter-static-auth-config");
    let rule = json!({"user": {"name": client}, "verb": "get", "path": "/metrics", "resourceRequest": false});
    let file = json!({"authorization": {"static": [rule]}}).to_string();
    stack.add(Kind::Secret, &name, json!({"data": {"config.yaml": ByteString(file.into_bytes())}}));
    name
}

/// The name in an optional reference, once the object is known to have the files that the proxy reads.
fn holding<'r>(
    stack: &Stack,
    kind: Kind,
    reference: &'r Option<NameRef>,
    field: &str,
    files: &[&str],
) -> Result<Option<&'r str>, Problem> {
    let Some(name) = reference.as_ref().and_then(NameRef::name) else { return Ok(None) };
    let source = stack.source(kind, name, &format!("{FIELD}.{field}"))?;
    match files.iter().find(|file| !source.keys.iter().any(|key| key == *file)) {
        None => Ok(Some(name)),
        Some(file) => Err(Problem::missing(
            Key::new(kind, stack.namespace, name),
            Some(file),
            format!("spec.{FIELD}.{field} names {} {name}, which has no key {file}", kind.name()),
        )),
    }
}

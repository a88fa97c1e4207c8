//! The ServiceMonitor through which Prometheus finds the metrics exporter.

use serde_json::{Value, json};

use super::metrics_exporter::{PORT_NAME, SERVICE_LABEL};
use super::rbac_proxy;
use crate::api::amd::{MetricsExporter, ServiceMonitor};
use crate::api::common::{StringMap, non_empty};
use crate::fleet::Kind;
use crate::stack::{Stack, pod};

/// The ServiceMonitor's section, if it is switched on.
pub fn settings(exporter: &MetricsExporter) -> Option<&ServiceMonitor> {
    exporter.prometheus.as_ref()?.service_monitor.as_ref().filter(|monitor| monitor.enable == Some(true))
}

pub fn add(stack: &mut Stack, exporter: &MetricsExporter, service: &str, port: i32) {
    let Some(section) = settings(exporter) else { return };
    let proxy = rbac_proxy::settings(exporter);
    let credentials = proxy.and(Some(section));
    let endpoint = without_unset(json!({
        "port": PORT_NAME,
        "targetPort": port,
        "scheme": if proxy.is_some_and(rbac_proxy::serves_https) { "https" } else { "http" },
        "interval": non_empty(&section.interval),
        "honorLabels": section.honor_labels.unwrap_or(true),
        "honorTimestamps": section.honor_timestamps,
        "relabelings": pod::non_empty(section.relabelings.clone()),
        "metricRelabelings": pod::non_empty(section.metric_relabelings.clone()),
        "authorization": credentials.map(|section| &section.authorization),
        "bearerTokenFile": credentials.map(|section| non_empty(&section.bearer_token_file)),
        "tlsConfig": credentials.map(|section| &section.tls_config),
    }));
    let spec = without_unset(json!({
        "selector": {"matchLabels": {SERVICE_LABEL: service}},
        "namespaceSelector": {"matchNames": [stack.namespace]},
        "attachMetadata": section.attach_metadata,
        "endpoints": [endpoint],
    }));
    let mut labels = StringMap::from([("app".into(), "amd-device-metrics-exporter".into())]);
    labels.extend(section.labels.clone());
    stack.add(Kind::ServiceMonitor, service, json!({"metadata": {"labels": labels}, "spec": spec}));
}

fn without_unset(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null() && *value != json!({}));
    }
    object
}

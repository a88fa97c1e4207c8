{{- define "gpu-operator.clusterRules" -}}
{{- $crds := list "servicemonitors.monitoring.coreos.com" "clusterversions.config.openshift.io" "proxies.config.openshift.io" "imagestreams.image.openshift.io" }}
{{- if has "nvidia" .Values.vendors }}
{{- $crds = concat $crds (list "clusterpolicies.nvidia.com" "nvidiadrivers.nvidia.com") }}
# Follow NVIDIA's policies and report on them. A spec is never written.
- {apiGroups: [nvidia.com], resources: [clusterpolicies, nvidiadrivers], verbs: [list, watch]}
- {apiGroups: [nvidia.com], resources: [clusterpolicies/status, nvidiadrivers/status], verbs: [patch]}
# Register the container toolkit's runtimes.
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get, list, watch, create, patch, delete]}
{{- end }}
{{- if has "amd" .Values.vendors }}
{{- $crds = concat $crds (list "deviceconfigs.amd.com" "remediationworkflowstatuses.amd.com") }}
# Follow AMD's policies, report on them, and remove the finalizer that AMD's operator leaves. A spec is never written.
- {apiGroups: [amd.com], resources: [deviceconfigs], verbs: [list, watch, patch]}
- {apiGroups: [amd.com], resources: [deviceconfigs/status], verbs: [patch]}
{{- end }}
# On OpenShift, learn its version, its proxy and the Driver Toolkit's images.
- {apiGroups: [config.openshift.io], resources: [clusterversions, proxies], resourceNames: [version, cluster], verbs: [list, watch]}
- {apiGroups: [image.openshift.io], resources: [imagestreams], resourceNames: [driver-toolkit], verbs: [list, watch]}
# Label and cordon nodes, and keep each upgrade's state on its node.
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
# Find the pods that use a GPU, and evict them within their disruption budgets.
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
# Tell whether a pod's claim is for a GPU.
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get]}
# Make its own namespace a driver's second owner, set Pod Security labels on it, and note where else drivers run.
- {apiGroups: [""], resources: [namespaces], resourceNames: [{{ quote .Release.Namespace }}], verbs: [get, list, watch, patch]}
# Notice a CRD that is installed later.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [{{ sortAlpha $crds | join ", " }}]
  verbs: [list, watch]
{{- end }}

{{- define "gpu-operator.operandNamespaceRules" -}}
# Run operands, read the configuration that they mount, and keep a copy of it for each driver revision.
- {apiGroups: [apps], resources: [daemonsets], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [services, configmaps, secrets], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [monitoring.coreos.com], resources: [servicemonitors], verbs: [get, list, watch, create, patch, delete]}
{{- if has "amd" .Values.vendors }}
# Publish the history of repairs.
- {apiGroups: [amd.com], resources: [remediationworkflowstatuses], verbs: [get, list, watch, create, patch, delete]}
{{- end }}
# Pull and test a driver ahead of work, reboot and test a node, and restart driver and validator pods.
- {apiGroups: [""], resources: [pods], verbs: [create, delete]}
# Notice that the vendor's own operator is still running.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
# Record events on objects in this namespace, and learn why a DaemonSet's pods are refused.
- {apiGroups: [""], resources: [events], verbs: [list, watch, create]}
{{- end }}

{{- define "gpu-operator.leaseRules" -}}
# Elect a leader.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [gpu-operator], verbs: [get, update]}
{{- end }}

{{- define "gpu-operator.clusterEventRules" -}}
# Events on nodes and cluster-scoped policies are kept in the namespace `default`.
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}

{{- $name := include "gpu-operator.roleName" . }}
{{- $operator := dict "root" . "accounts" (list "gpu-operator") "accountNamespaces" (list .Release.Namespace) -}}
apiVersion: v1
kind: ServiceAccount
{{ include "gpu-operator.metadata" (dict "root" . "name" "gpu-operator" "namespace" .Release.Namespace "annotations" ((include "gpu-operator.operator" . | fromJson).serviceAccount).annotations) }}

{{- $rules := include "gpu-operator.clusterRules" . }}
{{- include "gpu-operator.grant" (merge (dict "name" $name "rules" $rules) $operator) }}

{{- $rules = include "gpu-operator.operandNamespaceRules" . }}
{{- range include "gpu-operator.namespaces" (dict "root" . "vendors" .Values.vendors) | fromJsonArray }}
  {{- include "gpu-operator.grant" (merge (dict "name" $name "namespace" . "rules" $rules) $operator) }}
{{- end }}

{{- $rules = include "gpu-operator.leaseRules" . }}
{{- include "gpu-operator.grant" (merge (dict "name" (print $name "-lease") "namespace" .Release.Namespace "rules" $rules) $operator) }}

{{- $rules = include "gpu-operator.clusterEventRules" . }}
{{- include "gpu-operator.grant" (merge (dict "name" (print $name "-events") "namespace" "default" "rules" $rules) $operator) }}

# NVIDIA's and AMD's values files work here too; files/keys.yaml says what becomes of each of their keys.

# The vendors to serve. Nothing is installed for one that is left out.
vendors: [nvidia, amd]

# The operator's own image. None is published yet: docs/install.md shows how to build one.
image:
  repository: gpu-operator
  # Or a digest, as in sha256:... Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# Refuse keys that are unknown or misplaced. Otherwise they are left out, and named in the install notes.
strictValues: false

global:
  # Takes the place of the host in every image, as in mirror.example.com/gpu.
  imageRegistry: ""
  # Secrets in the release namespace, for every pod.
  imagePullSecrets: []
  proxy:
    # HTTP_PROXY, HTTPS_PROXY and NO_PROXY for the pods that build AMD's driver.
    env: {}

# Have `helm upgrade` apply the CRDs first, in a Job that runs this image.
upgradeCRD: true
kubectlImage: registry.k8s.io/kubectl:v1.34.3

# Label the namespaces so that Pod Security admits privileged pods.
psa:
  enabled: false
# A ResourceQuota that admits critical pods: true, false, or auto for GKE alone.
criticalPodQuota: auto

operator:
  replicas: 1
  podDisruptionBudget:
    enabled: false
  # Names of Secrets in the release namespace.
  imagePullSecrets: []
  logging:
    # text or json
    format: text
    level: info
  # Requests are 10m and 32Mi unless given. If nothing is given, memory is limited to 256Mi.
  resources: {}
  priorityClassName: system-node-critical
  nodeSelector:
    kubernetes.io/os: linux
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 1
          preference:
            matchExpressions:
              - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
    - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
  # The first two need the Prometheus Operator's CRDs.
  metrics:
    serviceMonitor:
      enabled: false
      interval: 30s
      additionalLabels: {}
    prometheusRule:
      enabled: false
      additionalLabels: {}
    # A ConfigMap for Grafana's dashboard sidecar.
    dashboard:
      enabled: false
      additionalLabels: {}

# Labels each node with its GPUs, kernel and OS. docs/discovery.md has the details.
agent:
  enabled: true
  # Confine it to discovery labels on its own node. This needs Kubernetes 1.30.
  admissionPolicy: true
  # How further keys in features.d may start, such as example.com/.
  extraLabelPrefixes: []
  resources:
    requests: {cpu: 5m, memory: 12Mi}
    limits: {memory: 64Mi}
  priorityClassName: system-node-critical
  nodeSelector:
    kubernetes.io/os: linux

# The key of a taint that your autoscaler may give new GPU nodes. It is removed once their GPUs can be used.
startupTaint: gpu-operator.dev/startup

# NVIDIA. Each section of a ClusterPolicy's spec (driver, toolkit, devicePlugin, ...) is a top-level key here and is
# passed through; `kubectl explain clusterpolicy.spec` describes them. Images and versions default in the operator.
clusterPolicy:
  # Create the ClusterPolicy `cluster-policy`.
  deployCR: true
# What follows is where NVIDIA's chart differs from an empty spec, so that its values files mean the same here.
driver:
  upgradePolicy:
    autoUpgrade: true
  licensingConfig:
    nlsEnabled: true
  nvidiaDriverCRD:
    # Take drivers from NVIDIADrivers.
    enabled: false
    # Then make the NVIDIADriver `default` from this section.
    deployDefaultCR: true
validator:
  imagePullPolicy: IfNotPresent
mig:
  strategy: single
dcgm:
  enabled: false
dcgmExporter:
  serviceMonitor:
    enabled: true
    interval: 15s
    scrapeTimeout: 10s
# These run only with sandboxWorkloads.enabled.
ccManager: {enabled: true, defaultMode: "on"}
kataSandboxDevicePlugin: {enabled: true}
sandboxDevicePlugin: {enabled: true}
vfioManager: {enabled: true}
vgpuDeviceManager: {enabled: true}

# AMD. `deviceConfig.spec` is passed through; `kubectl explain deviceconfig.spec` describes it.
crds:
  defaultCR:
    # Create the DeviceConfig `default` in the release namespace.
    install: true
    # Write it at `helm upgrade` too. Otherwise it is yours to edit.
    upgrade: false
# What follows is where AMD's chart differs from an empty spec.
deviceConfig:
  spec:
    # Helm adds your selector to this one. Set this key to null to drop it.
    selector:
      feature.node.kubernetes.io/amd-gpu: "true"
    driver:
      enable: false
      upgradePolicy:
        enable: false
        maxParallelUpgrades: 3
        nodeDrainPolicy: {force: true}
        podDeletionPolicy: {force: true}
    devicePlugin:
      enableDevicePlugin: true
      enableNodeLabeller: true
      devicePluginImagePullPolicy: IfNotPresent
      nodeLabellerImagePullPolicy: IfNotPresent
    metricsExporter:
      enable: true
      imagePullPolicy: IfNotPresent
      prometheus:
        serviceMonitor: {interval: 30s, honorTimestamps: false}
    configManager: {imagePullPolicy: IfNotPresent}
    draDriver: {imagePullPolicy: IfNotPresent}
    testRunner: {imagePullPolicy: IfNotPresent}
# Create a NodeFeatureRule for AMD GPUs, if the cluster has Node Feature Discovery.
installdefaultNFDRule: true
draDriver:
  deviceClass:
    # Create the DeviceClass `gpu.amd.com`, if the cluster serves Dynamic Resource Allocation.
    create: true

# Further namespaces, which must exist, that may hold a DeviceConfig. Each gets AMD's operand accounts, and the
# operator gets the right to run operands and read Secrets there.
deviceConfigNamespaces: []

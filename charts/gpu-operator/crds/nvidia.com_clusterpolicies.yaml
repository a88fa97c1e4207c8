apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicies.nvidia.com
spec:
  group: nvidia.com
  names:
    kind: ClusterPolicy
    plural: clusterpolicies
    singular: clusterpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.nodes.ready
      name: Nodes-Ready
      type: integer
    - jsonPath: .status.nodes.total
      name: Nodes
      type: integer
    - jsonPath: .status.rollout.version
      name: Driver
      type: string
    - jsonPath: .status.rollout.phase
      name: Rollout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          Runs NVIDIA's driver, container toolkit, device plugin and monitoring on every
          NVIDIA GPU node. If there are several, the oldest is in force.
        properties:
          spec:
            default: {}
            description: The NVIDIA software to run on GPU nodes. An empty spec gives a working stack.
            properties:
              ccManager:
                description: "The component that sets the GPUs' confidential computing mode. Unset: off."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  defaultMode:
                    description: "The mode for nodes without the label nvidia.com/cc.mode. Quote on and off in YAML. Unset: as the manager decides."
                    enum:
                    - "off"
                    - "on"
                    - devtools
                    type: string
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              cdi:
                description: "Use of the Container Device Interface to put GPUs into containers. Unset: on."
                properties:
                  default:
                    default: false
                    description: "With a toolkit older than 1.18, make CDI the mode of the default runtime; newer ones always do. Unset: false."
                    type: boolean
                  enabled:
                    default: true
                    description: "Put GPUs into containers through CDI. Unset: true, but false if the whole section is left out and the toolkit is older than 1.18."
                    type: boolean
                  nriPluginEnabled:
                    default: false
                    description: "Use an NRI plugin, which needs no RuntimeClass and leaves the runtime's configuration alone. It needs CDI and the toolkit. Unset: false."
                    type: boolean
                type: object
              daemonsets:
                description: "Settings for every DaemonSet of this policy. Unset: the defaults of its fields."
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: "Annotations to add to the DaemonSets and their pods. Unset: none."
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: "Labels to add to the DaemonSets and their pods. Unset: none."
                    type: object
                  podSecurityContext:
                    description: "Security context of the pods. Unset: each component's own."
                    properties:
                      appArmorProfile:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.appArmorProfile`."
                        properties:
                          localhostProfile:
                            description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.appArmorProfile.localhostProfile`."
                            type: string
                          type:
                            description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.appArmorProfile.type`."
                            type: string
                        required:
                        - type
                        type: object
                      fsGroup:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.fsGroup`."
                        format: int64
                        type: integer
                      fsGroupChangePolicy:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.fsGroupChangePolicy`."
                        type: string
                      runAsGroup:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.runAsGroup`."
                        format: int64
                        type: integer
                      runAsNonRoot:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.runAsNonRoot`."
                        type: boolean
                      runAsUser:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.runAsUser`."
                        format: int64
                        type: integer
                      seLinuxChangePolicy:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.seLinuxChangePolicy`."
                        type: string
                      seLinuxOptions:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.seLinuxOptions`."
                        properties:
                          level:
                            description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.seLinuxOptions.level`."
                            type: string
                          role:
                            description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.seLinuxOptions.role`."
                            type: string
                          type:
                            description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.seLinuxOptions.type`."
                            type: string
                          user:
                            description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.seLinuxOptions.user`."
                            type: string
                        type: object
                      seccompProfile:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.seccompProfile`."
                        properties:
                          localhostProfile:
                            description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.seccompProfile.localhostProfile`."
                            type: string
                          type:
                            description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.seccompProfile.type`."
                            type: string
                        required:
                        - type
                        type: object
                      supplementalGroups:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.supplementalGroups`."
                        items:
                          format: int64
                          type: integer
                        type: array
                      supplementalGroupsPolicy:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.supplementalGroupsPolicy`."
                        type: string
                      sysctls:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.sysctls`."
                        items:
                          properties:
                            name:
                              description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.sysctls.name`."
                              type: string
                            value:
                              description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.sysctls.value`."
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      windowsOptions:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.windowsOptions`."
                        properties:
                          gmsaCredentialSpec:
                            description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.windowsOptions.gmsaCredentialSpec`."
                            type: string
                          gmsaCredentialSpecName:
                            description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.windowsOptions.gmsaCredentialSpecName`."
                            type: string
                          hostProcess:
                            description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.windowsOptions.hostProcess`."
                            type: boolean
                          runAsUserName:
                            description: "As in Kubernetes: see `kubectl explain pod.spec.securityContext.windowsOptions.runAsUserName`."
                            type: string
                        type: object
                    type: object
                  priorityClassName:
                    description: "Priority class of the pods. Unset: system-node-critical."
                    type: string
                  rollingUpdate:
                    description: "Pace of a RollingUpdate. Unset: one pod of each DaemonSet at a time."
                    properties:
                      maxUnavailable:
                        description: "How many pods may be down at once, as text: \"2\" or \"10%\". Unset: 1."
                        type: string
                    type: object
                  tolerations:
                    description: "Tolerations of the pods, in place of the built-in one. Unset: the taint nvidia.com/gpu with effect NoSchedule is tolerated."
                    items:
                      properties:
                        effect:
                          description: "As in Kubernetes: see `kubectl explain pod.spec.tolerations.effect`."
                          type: string
                        key:
                          description: "As in Kubernetes: see `kubectl explain pod.spec.tolerations.key`."
                          type: string
                        operator:
                          description: "As in Kubernetes: see `kubectl explain pod.spec.tolerations.operator`."
                          type: string
                        tolerationSeconds:
                          description: "As in Kubernetes: see `kubectl explain pod.spec.tolerations.tolerationSeconds`."
                          format: int64
                          type: integer
                        value:
                          description: "As in Kubernetes: see `kubectl explain pod.spec.tolerations.value`."
                          type: string
                      type: object
                    type: array
                  updateStrategy:
                    default: RollingUpdate
                    description: "How pods are replaced after a change. Drivers follow driver.upgradePolicy instead. Unset: RollingUpdate."
                    enum:
                    - RollingUpdate
                    - OnDelete
                    type: string
                type: object
              dcgm:
                description: "A DCGM host engine in its own pod. When it is off, the exporter runs one inside itself. Unset: on."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  hostPort:
                    description: "Port on each node at which DCGM can be reached. Unset: only its Service leads to it."
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              dcgmExporter:
                description: "The exporter of GPU metrics for Prometheus. Unset: on."
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: "Annotations to add for the exporter alone. Unset: none."
                    type: object
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  config:
                    description: "ConfigMap that lists the counters to export in dcgm-metrics.csv. Unset: the image's own list."
                    properties:
                      name:
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                  enablePodLabels:
                    description: "Copy the labels of the pod that uses a GPU onto its metrics. Unset: false."
                    type: boolean
                  enablePodUID:
                    description: "Add the UID of the pod that uses a GPU to its metrics. Unset: false."
                    type: boolean
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  hostPID:
                    description: "Let the exporter see the node's processes. Unset: false."
                    type: boolean
                  hpcJobMapping:
                    description: "Labelling of metrics with the job IDs of an HPC scheduler. Unset: off."
                    properties:
                      directory:
                        description: "Directory on the node in which the scheduler records the jobs on each GPU. Unset: /var/lib/dcgm-exporter/job-mapping."
                        type: string
                      enabled:
                        description: "Label metrics with job IDs. Unset: false."
                        type: boolean
                    type: object
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  podLabelAllowlistRegex:
                    description: "Regular expressions for the keys of the pod labels to copy. Unset: all of them."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  service:
                    description: "The Service in front of the exporter. Unset: a ClusterIP Service."
                    properties:
                      internalTrafficPolicy:
                        description: "Local keeps each request on the node that made it. Unset: Cluster."
                        type: string
                      type:
                        description: "Type of the Service, such as NodePort. Unset: ClusterIP."
                        type: string
                    type: object
                  serviceMonitor:
                    description: "A ServiceMonitor for the Prometheus Operator. Unset: none."
                    properties:
                      additionalLabels:
                        additionalProperties:
                          type: string
                        description: "Labels of the ServiceMonitor, by which a Prometheus selects it. Unset: none are added."
                        type: object
                      enabled:
                        description: "Create the ServiceMonitor, if its CRD is installed. Unset: false."
                        type: boolean
                      honorLabels:
                        description: "Where a metric's label clashes with one of the target's, keep the metric's. Unset: false."
                        type: boolean
                      interval:
                        description: "Time between scrapes, such as 30s. Unset: as Prometheus is configured."
                        pattern: >-
                          ^(0|(([0-9]+)y)?(([0-9]+)w)?(([0-9]+)d)?(([0-9]+)h)?(([0-9]+)m)?(([0-9]+)s)?(([0-9]+)ms)?)$
                        type: string
                      relabelings:
                        description: "Rules applied to the target's labels before each scrape. Unset: none."
                        items:
                          description: One Prometheus relabelling rule.
                          properties:
                            action:
                              default: replace
                              description: "What the rule does. Unset: replace."
                              enum:
                              - replace
                              - Replace
                              - keep
                              - Keep
                              - drop
                              - Drop
                              - hashmod
                              - HashMod
                              - labelmap
                              - LabelMap
                              - labeldrop
                              - LabelDrop
                              - labelkeep
                              - LabelKeep
                              - lowercase
                              - Lowercase
                              - uppercase
                              - Uppercase
                              - keepequal
                              - KeepEqual
                              - dropequal
                              - DropEqual
                              type: string
                            modulus:
                              description: Number of buckets for the hashmod action. Leave it unset for other actions.
                              format: int64
                              type: integer
                            regex:
                              description: "Regular expression that the input must match. Unset: anything matches."
                              type: string
                            replacement:
                              description: "The result, in which $1 and so on stand for matched groups. Unset: $1."
                              type: string
                            separator:
                              description: "Text put between the joined values. Unset: a semicolon."
                              type: string
                            sourceLabels:
                              description: "Labels whose values are joined to form the input. Unset: the input is empty."
                              items:
                                type: string
                              type: array
                            targetLabel:
                              description: >-
                                Label that receives the result. Unset suits only actions that write no single
                                label.
                              type: string
                          type: object
                        type: array
                      scrapeTimeout:
                        description: "Time that one scrape may take. Unset: as Prometheus is configured."
                        pattern: >-
                          ^(0|(([0-9]+)y)?(([0-9]+)w)?(([0-9]+)d)?(([0-9]+)h)?(([0-9]+)m)?(([0-9]+)s)?(([0-9]+)ms)?)$
                        type: string
                    type: object
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              devicePlugin:
                description: "The device plugin, which offers nvidia.com/gpu to the scheduler. Unset: on."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  config:
                    description: "Configuration files for the plugin and feature discovery, as needed for time-slicing or MPS. Unset: none."
                    properties:
                      default:
                        description: "The key for nodes without that label. Unset: the plugin's own fallback."
                        type: string
                      name:
                        description: "Name of a ConfigMap with one configuration in each key. The node label nvidia.com/device-plugin.config picks one. Unset: none."
                        type: string
                    type: object
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  mps:
                    description: "Settings for sharing GPUs through the Multi-Process Service. Unset: the defaults of its fields."
                    properties:
                      root:
                        default: /run/nvidia/mps
                        description: "Directory on the node for the MPS daemon's pipes and logs. Unset: /run/nvidia/mps."
                        type: string
                    type: object
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  securityContext:
                    description: "Fields to lay over the main container's security context. Unset: it is privileged."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              driver:
                description: "The kernel driver, installed by a container. Turn it off if the nodes bring their own. Unset: on."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  certConfig:
                    description: "ConfigMap of certificates to trust while the driver is built. Unset: those of the image."
                    properties:
                      name:
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  kernelModuleConfig:
                    description: "ConfigMap of kernel module parameters, with a key such as nvidia.conf for each module. Unset: none."
                    properties:
                      name:
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                  kernelModuleType:
                    default: auto
                    description: "Which kernel modules to install; auto chooses by GPU and driver version. Unset: auto."
                    enum:
                    - auto
                    - open
                    - proprietary
                    type: string
                  licensingConfig:
                    description: "Licence settings of a vGPU guest driver. Unset: none."
                    properties:
                      configMapName:
                        description: "Name of a ConfigMap with the same keys; prefer secretName. Unset: none."
                        type: string
                      nlsEnabled:
                        description: "Also mount client_configuration_token.tok, for the NVIDIA License System. Unset: false."
                        type: boolean
                      secretName:
                        description: "Name of a Secret with gridd.conf and the client token. Unset: configMapName is used."
                        type: string
                    type: object
                  livenessProbe:
                    description: "Timing of a check that the nvidia module is still loaded; the driver is reinstalled when it fails. Unset: no such check."
                    properties:
                      failureThreshold:
                        description: "Misses in a row that count as failure. Unset: the built-in value."
                        format: int32
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      initialDelaySeconds:
                        description: "Seconds before the first check. Unset: the built-in value."
                        format: int32
                        maximum: 2147483647.0
                        minimum: -2147483648.0
                        type: integer
                      periodSeconds:
                        description: "Seconds between checks. Unset: the built-in value."
                        format: int32
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      successThreshold:
                        description: "Passes in a row that count as success. Unset: 1."
                        format: int32
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      timeoutSeconds:
                        description: "Seconds that one check may take. Unset: the built-in value."
                        format: int32
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                    type: object
                  manager:
                    description: "The init container that clears a node of its previous driver. Unset: the built-in image."
                    properties:
                      env:
                        description: "Environment variables of the driver manager. Unset: none are added."
                        items:
                          description: An environment variable.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                            value:
                              description: "Value of the variable. Unset: empty."
                              type: string
                            valueFrom:
                              description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        type: array
                      image:
                        description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                        pattern: "[a-zA-Z0-9\\-]+"
                        type: string
                      imagePullPolicy:
                        description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                        type: string
                      imagePullSecrets:
                        description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                        items:
                          type: string
                        type: array
                      repository:
                        description: "Registry and path of the image, without its name. Unset: the built-in one."
                        type: string
                      version:
                        description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                        type: string
                    type: object
                  rdma:
                    description: "GPUDirect RDMA through the nvidia-peermem module. Unset: off."
                    properties:
                      enabled:
                        description: "Load nvidia-peermem beside the driver. Unset: false."
                        type: boolean
                      useHostMofed:
                        description: "The Mellanox OFED driver is installed on the node itself, not by a container. Unset: false."
                        type: boolean
                    type: object
                  readinessProbe:
                    description: "Timing of a check that nvidia-smi still works. Unset: no such check."
                    properties:
                      failureThreshold:
                        description: "Misses in a row that count as failure. Unset: the built-in value."
                        format: int32
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      initialDelaySeconds:
                        description: "Seconds before the first check. Unset: the built-in value."
                        format: int32
                        maximum: 2147483647.0
                        minimum: -2147483648.0
                        type: integer
                      periodSeconds:
                        description: "Seconds between checks. Unset: the built-in value."
                        format: int32
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      successThreshold:
                        description: "Passes in a row that count as success. Unset: 1."
                        format: int32
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      timeoutSeconds:
                        description: "Seconds that one check may take. Unset: the built-in value."
                        format: int32
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                    type: object
                  repoConfig:
                    description: "Package repositories for the driver's build. Unset: those of the image."
                    properties:
                      configMapName:
                        description: "Name of a ConfigMap whose keys are repository files for apt, dnf or zypper. Unset: none."
                        type: string
                    type: object
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  rollingUpdate:
                    description: >-
                      Accepted for manifests written for older releases; use upgradePolicy. Leave it
                      unset.
                    properties:
                      maxUnavailable:
                        description: "How many pods may be down at once, as text: \"2\" or \"10%\". Unset: 1."
                        type: string
                    type: object
                  secretEnv:
                    description: "Name of a Secret whose keys become environment variables of the driver's containers. Unset: none."
                    type: string
                  securityContext:
                    description: "Fields to lay over the main container's security context. Unset: it is privileged."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  startupProbe:
                    description: "Timing of the check that the driver has loaded. Unset: first after 60 seconds, then every 10, up to 120 times."
                    properties:
                      failureThreshold:
                        description: "Misses in a row that count as failure. Unset: the built-in value."
                        format: int32
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      initialDelaySeconds:
                        description: "Seconds before the first check. Unset: the built-in value."
                        format: int32
                        maximum: 2147483647.0
                        minimum: -2147483648.0
                        type: integer
                      periodSeconds:
                        description: "Seconds between checks. Unset: the built-in value."
                        format: int32
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      successThreshold:
                        description: "Passes in a row that count as success. Unset: 1."
                        format: int32
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      timeoutSeconds:
                        description: "Seconds that one check may take. Unset: the built-in value."
                        format: int32
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                    type: object
                  upgradePolicy:
                    description: "How nodes move to a changed driver. Unset: each node waits until you delete its driver pod."
                    properties:
                      autoUpgrade:
                        default: false
                        description: "Move nodes to a changed driver without being asked. When false, each node waits until you delete its driver pod. Unset: false in a ClusterPolicy, true in an NVIDIADriver."
                        type: boolean
                      canary:
                        description: "Nodes that must pass with a new driver before the rest start. Unset: one node for each pool, architecture and GPU model."
                        properties:
                          nodeSelector:
                            additionalProperties:
                              type: string
                            description: "Labels that a node needs to serve as a canary. Unset: any node may."
                            type: object
                          nodes:
                            description: "How many nodes must pass for each pool, architecture and GPU model; 0 turns canaries off. Unset: 1."
                            format: int64
                            maximum: 4294967295.0
                            minimum: 0.0
                            type: integer
                          soakSeconds:
                            description: "Seconds that the canaries must stay healthy before other nodes start. Unset: 0."
                            format: int64
                            maximum: 4294967295.0
                            minimum: 0.0
                            type: integer
                        type: object
                      drain:
                        description: "Eviction of pods that use no GPU. Unset: they stay."
                        properties:
                          deleteEmptyDir:
                            default: false
                            description: "Also evict pods with emptyDir volumes, whose data is then lost. Unset: false."
                            type: boolean
                          enable:
                            default: false
                            description: "Drain a node that `podDeletion` cannot empty. Unset: false."
                            type: boolean
                          force:
                            default: false
                            description: "Also evict pods that no controller would recreate. Unset: false."
                            type: boolean
                          podSelector:
                            description: "Label selector of the pods to drain. Unset: all but those of DaemonSets."
                            type: string
                          timeoutSeconds:
                            default: 300
                            description: "Seconds that the pods have to leave; 0 is no limit. Unset: 300."
                            format: int64
                            maximum: 4294967295.0
                            minimum: 0.0
                            type: integer
                        type: object
                      gpuConsumers:
                        description: "Selectors for pods that use a GPU without requesting one, so that they too leave before a driver changes. Unset: none."
                        items:
                          properties:
                            matchExpressions:
                              description: "As in Kubernetes: see `kubectl explain deployment.spec.selector.matchExpressions`."
                              items:
                                properties:
                                  key:
                                    description: "As in Kubernetes: see `kubectl explain deployment.spec.selector.matchExpressions.key`."
                                    type: string
                                  operator:
                                    description: "As in Kubernetes: see `kubectl explain deployment.spec.selector.matchExpressions.operator`."
                                    type: string
                                  values:
                                    description: "As in Kubernetes: see `kubectl explain deployment.spec.selector.matchExpressions.values`."
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: "As in Kubernetes: see `kubectl explain deployment.spec.selector.matchLabels`."
                              type: object
                          type: object
                        type: array
                      groupBy:
                        description: "Key of a node label, such as a zone or rack. Groups of nodes go in order of its value, each finished before the next. Unset: no grouping."
                        type: string
                      maxJobWaitSeconds:
                        description: "Seconds to wait for a node's GPU jobs to finish before evicting them; 0 evicts at once. Unset: no limit."
                        format: int64
                        maximum: 4294967295.0
                        minimum: 0.0
                        type: integer
                      maxParallelUpgrades:
                        default: 1
                        description: "How many nodes may upgrade at once; 0 leaves maxUnavailable as the only limit. Unset: 1."
                        format: int64
                        maximum: 4294967295.0
                        minimum: 0.0
                        type: integer
                      maxUnavailable:
                        default: 25%
                        description: "How many nodes may be out of service for any reason before no further one starts: a number, or a percentage that is rounded up. Unset: 25%."
                        maximum: 2147483647.0
                        minimum: -2147483648.0
                        x-kubernetes-int-or-string: true
                      onFailure:
                        description: "What to do with a node whose new driver fails: Rollback puts the old driver back, Halt leaves the node as it is for inspection. Unset: Rollback."
                        enum:
                        - Rollback
                        - Halt
                        type: string
                      paused:
                        description: "Start no further node; those under way finish. Unset: false."
                        type: boolean
                      podDeletion:
                        description: "How GPU pods are evicted. Unset: the defaults of its fields."
                        properties:
                          deleteEmptyDir:
                            default: false
                            description: "Also evict pods with emptyDir volumes, whose data is then lost. Unset: false."
                            type: boolean
                          force:
                            default: false
                            description: "Also evict pods that no controller would recreate. Unset: false."
                            type: boolean
                          timeoutSeconds:
                            default: 300
                            description: "Seconds that the pods have to leave; 0 is no limit. Unset: 300."
                            format: int64
                            maximum: 4294967295.0
                            minimum: 0.0
                            type: integer
                        type: object
                      timeoutSeconds:
                        description: "Seconds that a new driver has to become ready and validate on a node. Unset: 1800."
                        format: int64
                        maximum: 4294967295.0
                        minimum: 1.0
                        type: integer
                      validationJob:
                        description: "Your own test, which must succeed on each upgraded node before it takes work again. Unset: only the built-in validation runs."
                        properties:
                          command:
                            description: "Program and arguments, run without a shell. Unset: the image's entrypoint."
                            items:
                              type: string
                            type: array
                          env:
                            description: "Environment variables of the test. Unset: none."
                            items:
                              description: An environment variable.
                              properties:
                                name:
                                  description: Name of the variable.
                                  minLength: 1
                                  type: string
                                value:
                                  description: "Value of the variable. Unset: empty."
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                          image:
                            description: Full image reference of the test. The node passes when it exits with 0.
                            minLength: 1
                            type: string
                        required:
                        - image
                        type: object
                      waitForCompletion:
                        description: "Further pods to wait for before a node's GPU pods are evicted. Unset: only GPU jobs are waited for."
                        properties:
                          podSelector:
                            description: "Label selector of the pods to wait for, such as app=training. Unset: none."
                            type: string
                          timeoutSeconds:
                            default: 0
                            description: "Seconds to wait before going on regardless; 0 waits for ever. Unset: 0."
                            format: int64
                            maximum: 4294967295.0
                            minimum: 0.0
                            type: integer
                        type: object
                      windows:
                        description: "Times at which a node may start its upgrade. Unset: at any time."
                        items:
                          description: A recurring maintenance window.
                          properties:
                            durationMinutes:
                              description: Minutes for which the window stays open.
                              format: int64
                              maximum: 4294967295.0
                              minimum: 1.0
                              type: integer
                            schedule:
                              description: >-
                                When the window opens, as five cron fields. For example, "0 2 * * 6" is
                                Saturdays at 02:00.
                              minLength: 1
                              type: string
                            timeZone:
                              description: "Time zone of the schedule, such as Europe/Paris. Unset: UTC."
                              type: string
                          required:
                          - durationMinutes
                          - schedule
                          type: object
                        type: array
                    type: object
                  useNvidiaDriverCRD:
                    description: "Take drivers from NVIDIADriver objects instead of this section. Unset: false."
                    type: boolean
                  useOpenKernelModules:
                    description: "The older way to say kernelModuleType: open. It counts while that field is auto. Unset: false."
                    type: boolean
                  usePrecompiled:
                    description: "Use images with modules already built for each kernel; version then names a driver branch. Unset: false, so nodes compile them."
                    type: boolean
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                  virtualTopology:
                    description: "Settings of the topology daemon in a vGPU guest. Unset: none."
                    properties:
                      config:
                        description: "Name of a ConfigMap with the key nvidia-topologyd.conf. Unset: none."
                        type: string
                    type: object
                type: object
              gdrcopy:
                description: "The GDRCopy module, gdrdrv. Unset: off."
                properties:
                  args:
                    description: "Arguments of the container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  enabled:
                    description: "Whether to add this container to the driver's pod. Unset: off."
                    type: boolean
                  env:
                    description: "Environment variables of the container. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              gds:
                description: "The GPUDirect Storage module, nvidia-fs. Unset: off."
                properties:
                  args:
                    description: "Arguments of the container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  enabled:
                    description: "Whether to add this container to the driver's pod. Unset: off."
                    type: boolean
                  env:
                    description: "Environment variables of the container. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              gfd:
                description: "GPU feature discovery, which labels nodes with their GPUs' model, memory and abilities. Unset: on."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              hostPaths:
                description: "Locations on the nodes, for distributions that move them. Unset: the usual ones."
                properties:
                  driverInstallDir:
                    description: "Directory that holds the driver's files. Unset: /run/nvidia/driver, or where the node's distribution has them."
                    type: string
                  kubeletRootDir:
                    default: /var/lib/kubelet
                    description: "The kubelet's state directory. Unset: /var/lib/kubelet."
                    type: string
                  rootFS:
                    description: "The node's root file system, which must be usable with chroot. Unset: /."
                    type: string
                type: object
              kataManager:
                description: "The component that installs guest images and runtimes for Kata Containers on vm-passthrough nodes. Unset: off."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  config:
                    description: "The guest images and their runtimes. Unset: none."
                    properties:
                      artifactsDir:
                        default: /opt/nvidia-gpu-operator/artifacts/runtimeclasses
                        description: "Directory on the node for the guest images. Unset: /opt/nvidia-gpu-operator/artifacts/runtimeclasses."
                        type: string
                      runtimeClasses:
                        description: "The RuntimeClasses to create. Unset: none."
                        items:
                          properties:
                            artifacts:
                              description: The guest kernel, image and configuration.
                              properties:
                                pullSecret:
                                  description: "Name of a Secret that gives access to the registry. Unset: none."
                                  type: string
                                url:
                                  description: Reference of the OCI artifact that holds them.
                                  type: string
                              required:
                              - url
                              type: object
                            name:
                              description: Name of the RuntimeClass and of its handler.
                              type: string
                            nodeSelector:
                              additionalProperties:
                                type: string
                              description: "Further labels that a node needs to run pods of this class. Unset: none."
                              type: object
                          required:
                          - artifacts
                          - name
                          type: object
                        type: array
                    type: object
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              kataSandboxDevicePlugin:
                description: "The device plugin that offers GPUs to Kata Containers. Unset: off."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              mig:
                description: "How Multi-Instance GPU (MIG) devices are offered. Unset: as the device plugin decides."
                properties:
                  strategy:
                    description: "single offers MIG devices as nvidia.com/gpu, mixed gives each size its own resource, none ignores them. Unset: as the device plugin decides."
                    enum:
                    - none
                    - single
                    - mixed
                    type: string
                type: object
              migManager:
                description: "The MIG manager, which partitions GPUs according to the node label nvidia.com/mig.config. Unset: on, for nodes that support MIG."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  config:
                    description: "The layouts that nodes can choose from. Unset: those that the manager works out for each node."
                    properties:
                      default:
                        default: all-disabled
                        description: "The layout for nodes without the label nvidia.com/mig.config; empty leaves them as they are. Unset: all-disabled, or empty if the whole section is left out."
                        enum:
                        - all-disabled
                        - ""
                        type: string
                      name:
                        description: "Name of a ConfigMap with your own layouts in config.yaml. Unset: none."
                        type: string
                    type: object
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  gpuClientsConfig:
                    description: "ConfigMap that lists, in clients.yaml, the systemd services to stop while GPUs are partitioned. Unset: a built-in list."
                    properties:
                      name:
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  securityContext:
                    description: "Fields to lay over the main container's security context. Unset: it is privileged."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              nodeAffinity:
                description: "The nodes to serve, in place of those whose PCI labels show an NVIDIA device. Only required terms count. Unset: the PCI labels decide."
                properties:
                  preferredDuringSchedulingIgnoredDuringExecution:
                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution`."
                    items:
                      properties:
                        preference:
                          description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.preference`."
                          properties:
                            matchExpressions:
                              description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.preference.matchExpressions`."
                              items:
                                properties:
                                  key:
                                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.preference.matchExpressions.key`."
                                    type: string
                                  operator:
                                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.preference.matchExpressions.operator`."
                                    type: string
                                  values:
                                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.preference.matchExpressions.values`."
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchFields:
                              description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.preference.matchFields`."
                              items:
                                properties:
                                  key:
                                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.preference.matchFields.key`."
                                    type: string
                                  operator:
                                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.preference.matchFields.operator`."
                                    type: string
                                  values:
                                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.preference.matchFields.values`."
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        weight:
                          description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.weight`."
                          format: int32
                          maximum: 2147483647.0
                          minimum: -2147483648.0
                          type: integer
                      required:
                      - preference
                      - weight
                      type: object
                    type: array
                  requiredDuringSchedulingIgnoredDuringExecution:
                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution`."
                    properties:
                      nodeSelectorTerms:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms`."
                        items:
                          properties:
                            matchExpressions:
                              description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.matchExpressions`."
                              items:
                                properties:
                                  key:
                                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.matchExpressions.key`."
                                    type: string
                                  operator:
                                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.matchExpressions.operator`."
                                    type: string
                                  values:
                                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.matchExpressions.values`."
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchFields:
                              description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.matchFields`."
                              items:
                                properties:
                                  key:
                                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.matchFields.key`."
                                    type: string
                                  operator:
                                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.matchFields.operator`."
                                    type: string
                                  values:
                                    description: "As in Kubernetes: see `kubectl explain pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.matchFields.values`."
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        type: array
                    required:
                    - nodeSelectorTerms
                    type: object
                type: object
              nodeStatusExporter:
                description: "The exporter of each node's validation results as metrics. Unset: off."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              operator:
                description: "Settings that are not tied to one component. Unset: the defaults of its fields."
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Has no effect; use daemonsets.annotations. Leave it unset.
                    type: object
                  defaultGPUMode:
                    description: Accepted because NVIDIA's chart can write it; it has no effect. Leave it unset.
                    type: string
                  defaultRuntime:
                    description: "The runtime of nodes that report none that is known: containerd, crio or docker. Unset: containerd."
                    type: string
                  initContainer:
                    description: "On OpenShift, the image that opens the kubelet's socket to the exporter of an older release. Unset: no such step."
                    properties:
                      image:
                        description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                        pattern: "[a-zA-Z0-9\\-]+"
                        type: string
                      imagePullPolicy:
                        description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                        type: string
                      imagePullSecrets:
                        description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                        items:
                          type: string
                        type: array
                      repository:
                        description: "Registry and path of the image, without its name. Unset: the built-in one."
                        type: string
                      version:
                        description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                        type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Has no effect; use daemonsets.labels. Leave it unset.
                    type: object
                  metrics:
                    description: "Scraping of the operator's own metrics. Unset: the defaults of its fields."
                    properties:
                      serviceMonitor:
                        description: "A ServiceMonitor for the operator's own metrics. Unset: the defaults of its fields."
                        properties:
                          additionalLabels:
                            additionalProperties:
                              type: string
                            description: "Labels of the ServiceMonitor, by which a Prometheus selects it. Unset: none are added."
                            type: object
                          enabled:
                            description: "Create the ServiceMonitor, if its CRD is installed. Unset: false."
                            type: boolean
                          honorLabels:
                            description: "Where a metric's label clashes with one of the target's, keep the metric's. Unset: false."
                            type: boolean
                          interval:
                            description: "Time between scrapes, such as 30s. Unset: as Prometheus is configured."
                            pattern: >-
                              ^(0|(([0-9]+)y)?(([0-9]+)w)?(([0-9]+)d)?(([0-9]+)h)?(([0-9]+)m)?(([0-9]+)s)?(([0-9]+)ms)?)$
                            type: string
                          relabelings:
                            description: "Rules applied to the target's labels before each scrape. Unset: none."
                            items:
                              description: One Prometheus relabelling rule.
                              properties:
                                action:
                                  default: replace
                                  description: "What the rule does. Unset: replace."
                                  enum:
                                  - replace
                                  - Replace
                                  - keep
                                  - Keep
                                  - drop
                                  - Drop
                                  - hashmod
                                  - HashMod
                                  - labelmap
                                  - LabelMap
                                  - labeldrop
                                  - LabelDrop
                                  - labelkeep
                                  - LabelKeep
                                  - lowercase
                                  - Lowercase
                                  - uppercase
                                  - Uppercase
                                  - keepequal
                                  - KeepEqual
                                  - dropequal
                                  - DropEqual
                                  type: string
                                modulus:
                                  description: Number of buckets for the hashmod action. Leave it unset for other actions.
                                  format: int64
                                  type: integer
                                regex:
                                  description: "Regular expression that the input must match. Unset: anything matches."
                                  type: string
                                replacement:
                                  description: "The result, in which $1 and so on stand for matched groups. Unset: $1."
                                  type: string
                                separator:
                                  description: "Text put between the joined values. Unset: a semicolon."
                                  type: string
                                sourceLabels:
                                  description: "Labels whose values are joined to form the input. Unset: the input is empty."
                                  items:
                                    type: string
                                  type: array
                                targetLabel:
                                  description: >-
                                    Label that receives the result. Unset suits only actions that write no single
                                    label.
                                  type: string
                              type: object
                            type: array
                          scrapeTimeout:
                            description: "Time that one scrape may take. Unset: as Prometheus is configured."
                            pattern: >-
                              ^(0|(([0-9]+)y)?(([0-9]+)w)?(([0-9]+)d)?(([0-9]+)h)?(([0-9]+)m)?(([0-9]+)s)?(([0-9]+)ms)?)$
                            type: string
                        type: object
                    type: object
                  runtimeClass:
                    default: nvidia
                    description: "Name of the RuntimeClass for NVIDIA's container runtime. Unset: nvidia."
                    type: string
                  useRuntimeClass:
                    description: "Run the components that need GPUs under that RuntimeClass. Turn it off where NVIDIA's runtime is the nodes' default; the toolkit, if it is on, then makes it so. Unset: true."
                    type: boolean
                  use_ocp_driver_toolkit:
                    description: "On OpenShift, build the driver with the Driver Toolkit. Unset: true there."
                    type: boolean
                type: object
              psa:
                description: "Label the operator's namespace so that Pod Security Admission allows privileged pods. Unset: off."
                properties:
                  enabled:
                    description: "Whether this is on. Unset: off."
                    type: boolean
                type: object
              psp:
                description: Has no effect, since Kubernetes no longer has PodSecurityPolicy. Leave it unset.
                properties:
                  enabled:
                    description: "Whether this is on. Unset: off."
                    type: boolean
                type: object
              remediationWorkflow:
                description: "Automatic repair of nodes that have a GPU fault. Unset: off."
                properties:
                  autoStartWorkflow:
                    default: true
                    description: "Start each repair without waiting for your approval. Unset: true."
                    type: boolean
                  builtInTriggers:
                    description: "Also repair nodes that lose a GPU, that AMD's exporter finds unhealthy, or whose driver, validator or device plugin keeps failing. Unset: true."
                    type: boolean
                  config:
                    description: "ConfigMap that maps node conditions to repairs, under the key workflow. Unset: the built-in mapping."
                    properties:
                      name:
                        default: ""
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  confirmationPeriod:
                    description: "How long a repaired node must be free of faults before it returns. Unset: 1m."
                    pattern: ^([0-9]+(\.[0-9]+)?(s|m|h))+$
                    type: string
                  enable:
                    description: "Take out nodes that have a GPU fault, and reboot, test and return them. Unset: false."
                    type: boolean
                  faultGracePeriod:
                    description: "How long a GPU must be missing, or a pod failing, to count as a fault. Unset: 10m."
                    pattern: ^([0-9]+(\.[0-9]+)?(s|m|h))+$
                    type: string
                  maxNodesInRepair:
                    description: "How many nodes repair may have out: a number, or a percentage that is rounded down, and one at least. While more than this have a fault, no repair starts. Unset: 25%, and at most 20."
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    x-kubernetes-int-or-string: true
                  maxParallelWorkflows:
                    default: 0
                    description: "How many repairs may be under way at once; 0 leaves maxNodesInRepair as the only limit. Unset: 0."
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  nodeDrainPolicy:
                    description: "How a node is emptied before its repair. Unset: with force and no time limit, sparing the pods without a GPU of DaemonSets and of the namespaces kube-system, cert-manager and the operands' own."
                    properties:
                      force:
                        default: false
                        description: "Also remove pods that no controller would recreate, and pods with an emptyDir. Unset: false."
                        type: boolean
                      gracePeriodSeconds:
                        default: -1
                        description: "Seconds that each pod has to stop; a negative number means the pod's own. Unset: -1."
                        format: int64
                        type: integer
                      ignoreDaemonSets:
                        default: true
                        description: "Leave those pods of DaemonSets in place that use no GPU. An upgrade always does. Unset: true."
                        type: boolean
                      ignoreNamespaces:
                        description: "Namespaces whose pods stay. A GPU pod in one of them keeps its node from being emptied. Unset: none."
                        items:
                          type: string
                        type: array
                      timeoutSeconds:
                        default: 300
                        description: "Seconds that the pods have to leave; 0 is no limit. Unset: 300."
                        format: int64
                        maximum: 4294967295.0
                        minimum: 0.0
                        type: integer
                    type: object
                  nodeRemediationLabels:
                    additionalProperties:
                      type: string
                    description: "Labels of a node that is in repair. Unset: none."
                    type: object
                  nodeRemediationTaints:
                    description: "Taints of a node that is in repair. Unset: amd-gpu-unhealthy or nvidia-gpu-unhealthy, with effect NoSchedule."
                    items:
                      properties:
                        effect:
                          description: >-
                            NoSchedule, PreferNoSchedule or NoExecute. NoExecute is written as NoSchedule,
                            as it would delete pods past their disruption budgets.
                          type: string
                        key:
                          description: Key of the taint.
                          type: string
                        timeAdded:
                          description: When the taint was added. Leave it unset.
                          format: date-time
                          type: string
                        value:
                          description: "Value of the taint. Unset: empty."
                          type: string
                      required:
                      - effect
                      - key
                      type: object
                    type: array
                  rebootTimeout:
                    default: 15m
                    description: "How long a node has to come back from a reboot. Unset: 15m."
                    pattern: ^([0-9]+(\.[0-9]+)?(s|m|h))+$
                    type: string
                  testerImage:
                    description: "Image that tests a node after its repair. Unset: that of AMD's test runner, or of NVIDIA's DCGM."
                    pattern: >-
                      ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  ttlForFailedWorkflows:
                    default: 24h
                    description: "How long the pod of a failed test is kept for its log, such as 1h30m. Unset: 24h."
                    pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                    type: string
                type: object
              sandboxDevicePlugin:
                description: "The device plugin that offers GPUs to KubeVirt. Unset: off."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              sandboxWorkloads:
                description: "GPUs for virtual machines. Unset: off, so every node serves containers."
                properties:
                  defaultWorkload:
                    default: container
                    description: "What nodes without that label serve. Unset: container."
                    enum:
                    - container
                    - vm-passthrough
                    - vm-vgpu
                    type: string
                  enabled:
                    description: "Let the node label nvidia.com/gpu.workload.config choose between containers and virtual machines. Unset: false."
                    type: boolean
                  mode:
                    default: kubevirt
                    description: "What runs the virtual machines. Unset: kubevirt."
                    enum:
                    - kubevirt
                    - kata
                    type: string
                type: object
              toolkit:
                description: "The container toolkit, which lets the container runtime hand GPUs to containers. Unset: on."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  installDir:
                    default: /usr/local/nvidia
                    description: "Directory on the node into which the toolkit is installed. Unset: /usr/local/nvidia, or where the node's distribution needs it."
                    type: string
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  securityContext:
                    description: "Fields to lay over the main container's security context. Unset: it is privileged."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              validator:
                description: "The checks that each node's stack works, which other components wait for. It always runs. Unset: the built-in image and checks."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  cuda:
                    description: "The check that runs a CUDA program. Unset: as built in."
                    properties:
                      env:
                        description: "Environment variables of this check. Unset: none are added."
                        items:
                          description: An environment variable.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                            value:
                              description: "Value of the variable. Unset: empty."
                              type: string
                            valueFrom:
                              description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        type: array
                    type: object
                  driver:
                    description: "The check of the driver. Unset: as built in."
                    properties:
                      env:
                        description: "Environment variables of this check. Unset: none are added."
                        items:
                          description: An environment variable.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                            value:
                              description: "Value of the variable. Unset: empty."
                              type: string
                            valueFrom:
                              description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        type: array
                    type: object
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  plugin:
                    description: "The check of the device plugin. Unset: as built in."
                    properties:
                      env:
                        description: "Environment variables of this check. Unset: none are added."
                        items:
                          description: An environment variable.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                            value:
                              description: "Value of the variable. Unset: empty."
                              type: string
                            valueFrom:
                              description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        type: array
                    type: object
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  securityContext:
                    description: "Fields to lay over the main container's security context. Unset: it is privileged."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  toolkit:
                    description: "The check of the container toolkit. Unset: as built in."
                    properties:
                      env:
                        description: "Environment variables of this check. Unset: none are added."
                        items:
                          description: An environment variable.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                            value:
                              description: "Value of the variable. Unset: empty."
                              type: string
                            valueFrom:
                              description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        type: array
                    type: object
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                  vfioPCI:
                    description: "The check that GPUs are bound to vfio-pci. Unset: as built in."
                    properties:
                      env:
                        description: "Environment variables of this check. Unset: none are added."
                        items:
                          description: An environment variable.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                            value:
                              description: "Value of the variable. Unset: empty."
                              type: string
                            valueFrom:
                              description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        type: array
                    type: object
                  vgpuDevices:
                    description: "The check that vGPU devices exist. Unset: as built in."
                    properties:
                      env:
                        description: "Environment variables of this check. Unset: none are added."
                        items:
                          description: An environment variable.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                            value:
                              description: "Value of the variable. Unset: empty."
                              type: string
                            valueFrom:
                              description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        type: array
                    type: object
                  vgpuManager:
                    description: "The check of the vGPU host driver. Unset: as built in."
                    properties:
                      env:
                        description: "Environment variables of this check. Unset: none are added."
                        items:
                          description: An environment variable.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                            value:
                              description: "Value of the variable. Unset: empty."
                              type: string
                            valueFrom:
                              description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        type: array
                    type: object
                type: object
              vfioManager:
                description: "The component that binds GPUs to vfio-pci on vm-passthrough nodes. Unset: off."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  driverManager:
                    description: "The init container that clears a node of its previous driver. Unset: the built-in image."
                    properties:
                      env:
                        description: "Environment variables of the driver manager. Unset: none are added."
                        items:
                          description: An environment variable.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                            value:
                              description: "Value of the variable. Unset: empty."
                              type: string
                            valueFrom:
                              description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        type: array
                      image:
                        description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                        pattern: "[a-zA-Z0-9\\-]+"
                        type: string
                      imagePullPolicy:
                        description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                        type: string
                      imagePullSecrets:
                        description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                        items:
                          type: string
                        type: array
                      repository:
                        description: "Registry and path of the image, without its name. Unset: the built-in one."
                        type: string
                      version:
                        description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                        type: string
                    type: object
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              vgpuDeviceManager:
                description: "The component that creates vGPU devices on vm-vgpu nodes. Unset: off."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  config:
                    description: "The sets of vGPU devices that the node label nvidia.com/vgpu.config chooses from. Unset: the built-in ones."
                    properties:
                      default:
                        default: default
                        description: "The set for nodes without the label. Unset: the one named default."
                        type: string
                      name:
                        description: "Name of a ConfigMap with your own sets in config.yaml. Unset: the built-in ones."
                        type: string
                    type: object
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
              vgpuManager:
                description: "The vGPU host driver, for vm-vgpu nodes. You supply its image. Unset: off."
                properties:
                  args:
                    description: "Arguments of the main container, in place of the built-in ones. Unset: the built-in ones."
                    items:
                      type: string
                    type: array
                  driverManager:
                    description: "The init container that clears a node of its previous driver. Unset: the built-in image."
                    properties:
                      env:
                        description: "Environment variables of the driver manager. Unset: none are added."
                        items:
                          description: An environment variable.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                            value:
                              description: "Value of the variable. Unset: empty."
                              type: string
                            valueFrom:
                              description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                        type: array
                      image:
                        description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                        pattern: "[a-zA-Z0-9\\-]+"
                        type: string
                      imagePullPolicy:
                        description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                        type: string
                      imagePullSecrets:
                        description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                        items:
                          type: string
                        type: array
                      repository:
                        description: "Registry and path of the image, without its name. Unset: the built-in one."
                        type: string
                      version:
                        description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                        type: string
                    type: object
                  enabled:
                    description: "Whether to run this component. Unset: on for driver, toolkit, devicePlugin, gfd, dcgm, dcgmExporter and migManager, and off for the others."
                    type: boolean
                  env:
                    description: "Environment variables of the main container; they override built-in ones of the same name. Unset: none are added."
                    items:
                      description: An environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                        value:
                          description: "Value of the variable. Unset: empty."
                          type: string
                        valueFrom:
                          description: "Source of the value, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`. Unset: value is used."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                    type: array
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Name of the image, or its whole reference if repository and version are both unset. Unset: the built-in one."
                    pattern: "[a-zA-Z0-9\\-]+"
                    type: string
                  imagePullPolicy:
                    description: "Always, IfNotPresent or Never. Unset: IfNotPresent."
                    type: string
                  imagePullSecrets:
                    description: "Names of Secrets in the operator's namespace that give access to the registry. Unset: none."
                    items:
                      type: string
                    type: array
                  kernelModuleConfig:
                    description: "ConfigMap of kernel module parameters, with a key such as nvidia.conf for each module. Unset: none."
                    properties:
                      name:
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                  repository:
                    description: "Registry and path of the image, without its name. Unset: the built-in one."
                    type: string
                  resources:
                    description: "CPU and memory requests and limits of the containers. Unset: none."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.limits`."
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$
                          x-kubernetes-int-or-string: true
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.requests`."
                        type: object
                    type: object
                  version:
                    description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                    type: string
                type: object
            type: object
            x-kubernetes-validations:
            - message: spec.gds.enabled cannot be true while spec.driver.usePrecompiled is true
              optionalOldSelf: true
              rule: "!(self.?gds.?enabled.orValue(false) && self.?driver.?usePrecompiled.orValue(false) && self.?driver.?enabled.orValue(true) && !self.?driver.?useNvidiaDriverCRD.orValue(false)) || (oldSelf.?gds.?enabled.orValue(false) && oldSelf.?driver.?usePrecompiled.orValue(false) && oldSelf.?driver.?enabled.orValue(true) && !oldSelf.?driver.?useNvidiaDriverCRD.orValue(false))"
            - message: spec.gdrcopy.enabled cannot be true while spec.driver.usePrecompiled is true
              optionalOldSelf: true
              rule: "!(self.?gdrcopy.?enabled.orValue(false) && self.?driver.?usePrecompiled.orValue(false) && self.?driver.?enabled.orValue(true) && !self.?driver.?useNvidiaDriverCRD.orValue(false)) || (oldSelf.?gdrcopy.?enabled.orValue(false) && oldSelf.?driver.?usePrecompiled.orValue(false) && oldSelf.?driver.?enabled.orValue(true) && !oldSelf.?driver.?useNvidiaDriverCRD.orValue(false))"
            - message: spec.cdi.nriPluginEnabled cannot be true while spec.cdi.enabled is false
              optionalOldSelf: true
              rule: "!(self.?cdi.?nriPluginEnabled.orValue(false) && !self.?cdi.?enabled.orValue(true)) || (oldSelf.?cdi.?nriPluginEnabled.orValue(false) && !oldSelf.?cdi.?enabled.orValue(true))"
            - message: spec.cdi.nriPluginEnabled cannot be true while spec.toolkit.enabled is false
              optionalOldSelf: true
              rule: "!(self.?cdi.?nriPluginEnabled.orValue(false) && !self.?toolkit.?enabled.orValue(true)) || (oldSelf.?cdi.?nriPluginEnabled.orValue(false) && !oldSelf.?toolkit.?enabled.orValue(true))"
          status:
            default:
              observedGeneration: -1
            description: What the operator last observed.
            properties:
              conditions:
                description: >-
                  Ready, Reconciling, Stalled and the vendor's own conditions, each with its
                  cause.
                items:
                  properties:
                    lastTransitionTime:
                      description: "As in Kubernetes: see `kubectl explain service.status.conditions.lastTransitionTime`."
                      format: date-time
                      type: string
                    message:
                      description: "As in Kubernetes: see `kubectl explain service.status.conditions.message`."
                      type: string
                    observedGeneration:
                      description: "As in Kubernetes: see `kubectl explain service.status.conditions.observedGeneration`."
                      format: int64
                      type: integer
                    reason:
                      description: "As in Kubernetes: see `kubectl explain service.status.conditions.reason`."
                      type: string
                    status:
                      description: "As in Kubernetes: see `kubectl explain service.status.conditions.status`."
                      type: string
                    type:
                      description: "As in Kubernetes: see `kubectl explain service.status.conditions.type`."
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              namespace:
                description: The namespace in which the components run.
                type: string
              nodes:
                description: Counts of the nodes that this object serves.
                properties:
                  ready:
                    description: Selected nodes on which every component is ready.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  total:
                    description: Nodes that this object selects.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                type: object
              notInEffect:
                description: Fields that are set in the spec but have no effect. Absent when there are none.
                items:
                  type: string
                type: array
              observedGeneration:
                description: >-
                  The metadata.generation that this status describes; -1 until the operator has
                  seen the object.
                format: int64
                type: integer
              repair:
                description: Nodes that have a GPU fault, and their repairs. Absent when repairs are off.
                properties:
                  breakerOpen:
                    description: >-
                      More nodes than that show a fault, not counting those that have been left out,
                      so no repair starts.
                    type: boolean
                  faulty:
                    description: Nodes that show a fault now, in repair or not.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  inRepair:
                    description: Nodes that repair has out of service.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  limit:
                    description: How many nodes repair may have out.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  mappingTrouble:
                    description: Why configMapImage has given no mapping. Absent when nothing is wrong with it.
                    type: string
                  needPerson:
                    description: >-
                      Nodes whose repair has failed or is stuck, or waits for approval or for work by
                      hand.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  nodes:
                    description: >-
                      The nodes in repair and then those that wait for one, at most 50. Absent when
                      there are none.
                    items:
                      description: One node that has a fault.
                      properties:
                        fault:
                          description: The node condition or built-in trigger.
                          type: string
                        history:
                          description: Its latest five repairs, oldest first.
                          items:
                            description: One repair of a node.
                            properties:
                              fault:
                                description: The node condition or built-in trigger.
                                type: string
                              outcome:
                                description: >-
                                  Repaired, Failed, Quarantined, or TakenBack by a person. Absent while it is
                                  under way.
                                enum:
                                - Repaired
                                - Failed
                                - Quarantined
                                - TakenBack
                                type: string
                              started:
                                description: When it began.
                                format: date-time
                                type: string
                            required:
                            - fault
                            - started
                            type: object
                          type: array
                        message:
                          description: What it waits for, or why it failed.
                          type: string
                        node:
                          description: Its name.
                          type: string
                        since:
                          description: When that step began.
                          format: date-time
                          type: string
                        step:
                          description: Where it stands. While Waiting or AwaitingApproval, it is still in service.
                          enum:
                          - Waiting
                          - AwaitingApproval
                          - Draining
                          - Paused
                          - Rebooting
                          - Starting
                          - Testing
                          - Clearing
                          - Confirming
                          - Quarantined
                          - Failed
                          type: string
                      required:
                      - fault
                      - history
                      - message
                      - node
                      - since
                      - step
                      type: object
                    type: array
                  waiting:
                    description: Nodes that have a fault and stay in service until a limit allows their repair.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                type: object
              rollout:
                description: Progress of the driver rollout. Absent when the operator manages no driver.
                properties:
                  blocked:
                    description: Nodes that something keeps from going on.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  blockers:
                    description: What holds the rollout up, at most 20 entries. Absent when nothing does.
                    items:
                      description: One thing that holds a rollout up.
                      properties:
                        message:
                          description: The cause in plain words, naming the pod, image or budget.
                          type: string
                        node:
                          description: The node that is held up. Absent when the whole rollout is.
                          type: string
                        reason:
                          description: The kind of cause, as one word for programs to match.
                          type: string
                        since:
                          description: When this was first seen.
                          format: date-time
                          type: string
                      type: object
                    type: array
                  failed:
                    description: Nodes on which the wanted driver failed.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  inProgress:
                    description: Nodes that are being upgraded now.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  pending:
                    description: Nodes that wait for their turn.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  phase:
                    description: >-
                      Complete, Progressing, Paused, Manual (nodes wait for you to start them) or
                      Stalled (see blockers).
                    enum:
                    - Complete
                    - Progressing
                    - Paused
                    - Manual
                    - Stalled
                    type: string
                  total:
                    description: Nodes that get their driver from this object.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  updated:
                    description: Nodes that run the wanted driver.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  version:
                    description: The driver version that the nodes should run.
                    type: string
                type: object
              state:
                description: "One word for the whole: ready, notReady, ignored (an older ClusterPolicy is in force) or disabled (an NVIDIADriver that is not in use)."
                enum:
                - notReady
                - ready
                - ignored
                - disabled
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

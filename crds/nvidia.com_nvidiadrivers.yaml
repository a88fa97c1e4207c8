apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nvidiadrivers.nvidia.com
spec:
  group: nvidia.com
  names:
    kind: NVIDIADriver
    plural: nvidiadrivers
    shortNames:
    - nvd
    - nvdriver
    - nvdrivers
    singular: nvidiadriver
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: Status
      type: string
    - jsonPath: .spec.default
      name: Default
      type: boolean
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
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Runs one NVIDIA driver on the nodes that it selects, so that a cluster can have
          several. It is in force when the ClusterPolicy sets driver.useNvidiaDriverCRD,
          or when there is no ClusterPolicy.
        properties:
          spec:
            default: {}
            description: The driver to install, and the nodes that get it.
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: "Annotations to add to the driver's pods. Unset: none."
                type: object
              args:
                description: "Arguments that follow `nvidia-driver init`. Unset: none."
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
              default:
                default: false
                description: "Serve the GPU nodes that no other NVIDIADriver selects. Only one may do so. Unset: false."
                type: boolean
              driverType:
                default: gpu
                description: "gpu for physical GPUs, vgpu for guests with a virtual GPU, vgpu-host-manager for their hosts. It cannot be changed. Unset: gpu."
                enum:
                - gpu
                - vgpu
                - vgpu-host-manager
                type: string
                x-kubernetes-validations:
                - message: cannot be changed; create another NVIDIADriver instead
                  rule: self == oldSelf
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
              hostNetwork:
                description: "Run the pods in the node's network namespace. Unset: false."
                type: boolean
              image:
                default: nvcr.io/nvidia/driver
                description: "Name of the image, or its whole reference if repository and version are both unset. Unset: nvcr.io/nvidia/driver."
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
              labels:
                additionalProperties:
                  type: string
                description: "Labels to add to the driver's pods. Unset: none."
                type: object
              licensingConfig:
                description: "Licence settings of a vGPU guest driver. Unset: none."
                properties:
                  name:
                    description: "Name of a ConfigMap with the same keys; prefer secretName. Unset: none."
                    type: string
                  nlsEnabled:
                    description: "Also mount client_configuration_token.tok, for the NVIDIA License System. Unset: true."
                    type: boolean
                  secretName:
                    description: "Name of a Secret with gridd.conf and the client token. Unset: the ConfigMap in name is used."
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
              nodeAffinity:
                description: "Terms of which a node must meet one, beside nodeSelector. Only required terms count. Unset: none."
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
              nodeSelector:
                additionalProperties:
                  type: string
                description: "Labels that a GPU node needs to get this driver. Unset: every GPU node."
                type: object
              podSecurityContext:
                description: "Security context of the pods. Unset: none."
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
                description: "ConfigMap whose keys are repository files for apt, dnf or zypper. Unset: the repositories of the image."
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
              secretEnv:
                description: "Name of a Secret whose keys become environment variables of the driver's containers. Unset: none."
                type: string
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
              tolerations:
                description: "Further tolerations of the pods. Unset: only the taint nvidia.com/gpu with effect NoSchedule is tolerated."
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
              upgradePolicy:
                description: "How nodes move to a changed driver. Unset: automatically, one node at a time."
                properties:
                  autoUpgrade:
                    default: true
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
              useOpenKernelModules:
                description: "The older way to say kernelModuleType: open. It counts while that field is auto. Unset: false."
                type: boolean
              usePrecompiled:
                description: "Use images with modules already built for each kernel; version then names a driver branch. It cannot be changed. Unset: false."
                type: boolean
                x-kubernetes-validations:
                - message: cannot be changed; create another NVIDIADriver instead
                  rule: self == oldSelf
              version:
                description: "Tag of the image, or a digest that starts with sha256:. Unset: the built-in one."
                type: string
              virtualTopologyConfig:
                description: "ConfigMap with the key nvidia-topologyd.conf, for a vGPU guest. Unset: none."
                properties:
                  name:
                    description: "Name of the object. Unset or empty: none is used."
                    type: string
                type: object
            type: object
            x-kubernetes-validations:
            - message: >-
                a default NVIDIADriver takes the nodes that no other selects, so it cannot have
                a nodeSelector
              rule: "!(has(self.default) && self.default && has(self.nodeSelector) && size(self.nodeSelector) > 0)"
            - message: spec.gds.enabled cannot be true while spec.usePrecompiled is true
              optionalOldSelf: true
              rule: "!(self.?gds.?enabled.orValue(false) && self.?usePrecompiled.orValue(false)) || (oldSelf.?gds.?enabled.orValue(false) && oldSelf.?usePrecompiled.orValue(false))"
            - message: spec.gdrcopy.enabled cannot be true while spec.usePrecompiled is true
              optionalOldSelf: true
              rule: "!(self.?gdrcopy.?enabled.orValue(false) && self.?usePrecompiled.orValue(false)) || (oldSelf.?gdrcopy.?enabled.orValue(false) && oldSelf.?usePrecompiled.orValue(false))"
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

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deviceconfigs.amd.com
spec:
  group: amd.com
  names:
    kind: DeviceConfig
    plural: deviceconfigs
    shortNames:
    - gpue
    singular: deviceconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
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
          Runs AMD's driver, device plugin and monitoring on the nodes that it selects.
          Where two select the same node, the older keeps it.
        properties:
          spec:
            default: {}
            description: >-
              The AMD software to run, and the nodes that get it. A section that is left out
              is off.
            properties:
              commonConfig:
                description: "Settings for all components. Unset: the defaults of its fields."
                properties:
                  imageRegistrySecrets:
                    description: "Secrets that give every component access to its registry. Unset: none."
                    items:
                      description: A ConfigMap or Secret in the namespace where the pods run.
                      properties:
                        name:
                          default: ""
                          description: "Name of the object. Unset or empty: none is used."
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                  initContainerImage:
                    description: "Image of the init containers that wait for the driver. Unset: busybox:1.36."
                    type: string
                  utilsContainer:
                    description: "Has no effect: the operator's own image does the work on a node, such as a reboot."
                    properties:
                      image:
                        description: "Full image reference. Unset: the built-in one."
                        pattern: >-
                          ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                        type: string
                      imagePullPolicy:
                        description: "When to pull the image. Unset: as Kubernetes decides from the tag."
                        enum:
                        - Always
                        - IfNotPresent
                        - Never
                        type: string
                      imageRegistrySecret:
                        description: "Secret that gives access to the registry. Unset: none."
                        properties:
                          name:
                            default: ""
                            description: "Name of the object. Unset or empty: none is used."
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                type: object
              configManager:
                description: "The component that partitions GPUs according to the node label dcm.amd.com/gpu-config-profile. Unset: off."
                properties:
                  config:
                    description: "ConfigMap that holds the partition profiles in config.json. Unset: the built-in profiles."
                    properties:
                      name:
                        default: ""
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  configManagerTolerations:
                    description: "Further tolerations of the pods. Unset: only the taint amd-dcm=up is tolerated."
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
                  enable:
                    description: "Whether to run this component. Unset: off."
                    type: boolean
                  image:
                    description: "Full image reference. Unset: the built-in one."
                    pattern: >-
                      ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  imagePullPolicy:
                    description: "When to pull the image. Unset: as Kubernetes decides from the tag."
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imageRegistrySecret:
                    description: "Secret that gives access to the registry. Unset: only those of commonConfig."
                    properties:
                      name:
                        default: ""
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  selector:
                    additionalProperties:
                      type: string
                    description: "Labels that a node needs to run this component; empty means every node. Unset: spec.selector."
                    type: object
                  upgradePolicy:
                    description: "How pods are replaced after a change. Unset: one at a time."
                    properties:
                      maxUnavailable:
                        default: 1
                        description: "How many pods a RollingUpdate may take down at once. Unset: 1."
                        format: int32
                        maximum: 2147483647.0
                        minimum: -2147483648.0
                        type: integer
                      upgradeStrategy:
                        description: "RollingUpdate replaces pods by itself, OnDelete when you delete them. Unset: RollingUpdate."
                        enum:
                        - RollingUpdate
                        - OnDelete
                        type: string
                    type: object
                type: object
              devicePlugin:
                description: "The device plugin, which offers amd.com/gpu to the scheduler, and the node labeller. Unset: neither runs. An empty section turns both on."
                properties:
                  devicePluginArguments:
                    additionalProperties:
                      type: string
                    description: "Flags of the plugin: resource_naming_strategy (single or mixed) and driver_type. Unset: none are added."
                    type: object
                  devicePluginImage:
                    description: "Full image reference of the plugin. Unset: the built-in one."
                    pattern: >-
                      ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  devicePluginImagePullPolicy:
                    description: "When to pull the plugin's image. Unset: as Kubernetes decides from the tag."
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  devicePluginTolerations:
                    description: "Tolerations of the plugin's pods. Unset: none."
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
                  enableDevicePlugin:
                    default: true
                    description: "Whether to run the device plugin. Unset: true."
                    type: boolean
                  enableNodeLabeller:
                    default: true
                    description: "Whether to run the labeller, which labels nodes with their GPUs' model and memory. Unset: true."
                    type: boolean
                  hostNetwork:
                    description: "Run the plugin in the node's network namespace. Unset: false."
                    type: boolean
                  imageRegistrySecret:
                    description: "Secret that gives access to the registry of both images. Unset: only those of commonConfig."
                    properties:
                      name:
                        default: ""
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  kubeletSocketPath:
                    default: /var/lib/kubelet/device-plugins
                    description: "Directory on the node that holds the kubelet's device plugin socket. Unset: /var/lib/kubelet/device-plugins."
                    pattern: ^(/[^/\0]+)*(/)?$
                    type: string
                  nodeLabellerArguments:
                    description: "Further labels to write, named by their flags without the dash, such as firmware; family=false drops a usual one. Unset: the usual ones only."
                    items:
                      type: string
                    type: array
                  nodeLabellerImage:
                    description: "Full image reference of the labeller. Unset: the one that goes with the plugin's."
                    pattern: >-
                      ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  nodeLabellerImagePullPolicy:
                    description: "When to pull the labeller's image. Unset: as Kubernetes decides from the tag."
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  nodeLabellerResources:
                    description: "Requests and limits of the labeller. Unset: none."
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
                  nodeLabellerTolerations:
                    description: "Tolerations of the labeller's pods. Unset: none."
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
                    description: "How the pods of both are replaced after a change. Unset: one at a time."
                    properties:
                      maxUnavailable:
                        default: 1
                        description: "How many pods a RollingUpdate may take down at once. Unset: 1."
                        format: int32
                        maximum: 2147483647.0
                        minimum: -2147483648.0
                        type: integer
                      upgradeStrategy:
                        description: "RollingUpdate replaces pods by itself, OnDelete when you delete them. Unset: RollingUpdate."
                        enum:
                        - RollingUpdate
                        - OnDelete
                        type: string
                    type: object
                type: object
              draDriver:
                description: "The driver for Dynamic Resource Allocation, which cannot run beside the device plugin. Unset: off."
                properties:
                  cmdLineArguments:
                    additionalProperties:
                      type: string
                    description: "Flags of the driver, by name without the dash. Unset: none."
                    type: object
                  enable:
                    default: false
                    description: "Whether to run this component. Unset: off."
                    type: boolean
                  image:
                    description: "Full image reference. Unset: the built-in one."
                    pattern: >-
                      ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  imagePullPolicy:
                    description: "When to pull the image. Unset: as Kubernetes decides from the tag."
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imageRegistrySecret:
                    description: "Secret that gives access to the registry. Unset: only those of commonConfig."
                    properties:
                      name:
                        default: ""
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  selector:
                    additionalProperties:
                      type: string
                    description: "Labels that a node needs to run this component; empty means every node. Unset: spec.selector."
                    type: object
                  tolerations:
                    description: "Tolerations of the pods. Unset: none."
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
                    description: "How pods are replaced after a change. Unset: one at a time."
                    properties:
                      maxUnavailable:
                        default: 1
                        description: "How many pods a RollingUpdate may take down at once. Unset: 1."
                        format: int32
                        maximum: 2147483647.0
                        minimum: -2147483648.0
                        type: integer
                      upgradeStrategy:
                        description: "RollingUpdate replaces pods by itself, OnDelete when you delete them. Unset: RollingUpdate."
                        enum:
                        - RollingUpdate
                        - OnDelete
                        type: string
                    type: object
                type: object
              driver:
                description: "The kernel driver. Unset: the nodes bring their own. An empty section turns it on."
                properties:
                  amdgpuInstallerRepoURL:
                    description: "Base address of the driver's packages. Unset: AMD's public repository."
                    type: string
                  blacklist:
                    description: "Keep the kernel's own amdgpu from loading, from the node's next boot. Unset: false."
                    type: boolean
                  driverType:
                    default: container
                    description: "container loads amdgpu; vf-passthrough and pf-passthrough hand virtual functions or whole GPUs to virtual machines. Unset: container."
                    enum:
                    - container
                    - vf-passthrough
                    - pf-passthrough
                    type: string
                  enable:
                    default: true
                    description: "Install the driver. Set it to false if the nodes bring their own. Unset: true."
                    type: boolean
                  image:
                    description: "Repository of the driver images, without a tag; the tag is made from OS, kernel and version. Unset: amdgpu_kmod in the cluster's own registry."
                    pattern: >-
                      ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[$a-zA-Z0-9_]+(?:[._-][$a-zA-Z0-9_]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  imageBuild:
                    description: "Sources for building a driver image that does not exist yet. Unset: the public ones."
                    properties:
                      baseImageRegistry:
                        default: docker.io
                        description: "Registry of the OS images on which drivers are built. Unset, or docker.io: each OS's public one."
                        type: string
                      baseImageRegistryTLS:
                        description: "How to connect to that registry. Unset: with verified TLS."
                        properties:
                          insecure:
                            description: "Allow plain HTTP, and with it any certificate. Unset: false."
                            type: boolean
                          insecureSkipTLSVerify:
                            description: "Accept any certificate, and with it plain HTTP. Unset: false."
                            type: boolean
                        type: object
                      builderImage:
                        description: "Image that runs the build, with buildah, bash, coreutils, grep and sed. Unset: a pinned release of quay.io/buildah/stable."
                        type: string
                      gpgKeyURL:
                        description: "Address of the key that signs the packages. Unset: derived from amdgpuInstallerRepoURL."
                        type: string
                      packageRepoURL:
                        description: "Full address of the package repository; for Ubuntu, followed by suite and component. Unset: derived from amdgpuInstallerRepoURL."
                        type: string
                      sourceImageRepo:
                        description: "Repository of the source images for useSourceImage. Unset: AMD's own."
                        type: string
                    type: object
                  imageRegistrySecret:
                    description: "Secret that gives access to that repository. Unset: those of commonConfig."
                    properties:
                      name:
                        default: ""
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  imageRegistryTLS:
                    description: "How to connect to that repository. Unset: with verified TLS."
                    properties:
                      insecure:
                        description: "Allow plain HTTP, and with it any certificate. Unset: false."
                        type: boolean
                      insecureSkipTLSVerify:
                        description: "Accept any certificate, and with it plain HTTP. Unset: false."
                        type: boolean
                    type: object
                  imageSign:
                    description: "Keys that sign the modules for Secure Boot. Unset: they are not signed."
                    properties:
                      certSecret:
                        description: "Secret with the certificate under the name cert. Unset: no signing."
                        properties:
                          name:
                            default: ""
                            description: "Name of the object. Unset or empty: none is used."
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      keySecret:
                        description: "Secret with the private key under the name key. Unset: no signing."
                        properties:
                          name:
                            default: ""
                            description: "Name of the object. Unset or empty: none is used."
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  kernelModuleConfig:
                    description: "Arguments for loading and unloading the module. Unset: none are added."
                    properties:
                      loadArgs:
                        description: "Options of modprobe when it loads the module. Unset: none are added."
                        items:
                          type: string
                        type: array
                      parameters:
                        description: "Parameters of the module, each as name=value. Unset: none, but ip_block_mask=0x7f for virtual GPUs."
                        items:
                          type: string
                        type: array
                      unloadArgs:
                        description: "Options of modprobe when it unloads the module. Unset: none are added."
                        items:
                          type: string
                        type: array
                    type: object
                  tolerations:
                    description: "Further tolerations of the driver's pods. Unset: none are added."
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
                    description: "How nodes move to a changed driver. Unset: each node waits until you change its version label."
                    properties:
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
                      enable:
                        description: "Move nodes to a changed driver without being asked. Unset: true."
                        type: boolean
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
                        description: "How many nodes may upgrade at once; 0 leaves maxUnavailableNodes as the only limit. Unset: 1."
                        format: int64
                        maximum: 4294967295.0
                        minimum: 0.0
                        type: integer
                      maxUnavailableNodes:
                        default: 25%
                        description: "How many nodes may be out of service for any reason before no further one starts: a number, or a percentage that is rounded up. Unset: 25%."
                        maximum: 2147483647.0
                        minimum: -2147483648.0
                        x-kubernetes-int-or-string: true
                      nodeDrainPolicy:
                        description: "How GPU pods are evicted. It wins over podDeletionPolicy. Unset: that one applies."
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
                      onFailure:
                        description: "What to do with a node whose new driver fails: Rollback puts the old driver back, Halt leaves the node as it is for inspection. Unset: Rollback."
                        enum:
                        - Rollback
                        - Halt
                        type: string
                      paused:
                        description: "Start no further node; those under way finish. Unset: false."
                        type: boolean
                      podDeletionPolicy:
                        description: "How GPU pods are removed when there is no nodeDrainPolicy. Unset: they are evicted with no time limit."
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
                          timeoutSeconds:
                            default: 300
                            description: "Seconds that the pods have to leave; 0 is no limit. Unset: 300."
                            format: int64
                            maximum: 4294967295.0
                            minimum: 0.0
                            type: integer
                        type: object
                      rebootRequired:
                        default: true
                        description: "Reboot each node as part of its upgrade. Unset: true."
                        type: boolean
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
                  useSourceImage:
                    description: "On OpenShift, build from an image of the driver's source instead of from packages. Unset: false."
                    type: boolean
                  version:
                    description: "Driver version, in quotes, such as \"6.4\". Unset: a built-in one for the node's OS."
                    type: string
                  vfioConfig:
                    description: "Which devices the passthrough types bind to vfio-pci. Unset: the known AMD GPUs."
                    properties:
                      deviceIDs:
                        description: "PCI device IDs, such as 74a1. Unset: the known AMD GPUs."
                        items:
                          type: string
                        type: array
                    type: object
                type: object
              metricsExporter:
                description: "The exporter of GPU metrics and health. Unset: off."
                properties:
                  config:
                    description: "ConfigMap that chooses metrics and their labels in config.json. Unset: the image's own choice."
                    properties:
                      name:
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                  enable:
                    description: "Whether to run this component. Unset: off."
                    type: boolean
                  hostNetwork:
                    description: "Run the pods in the node's network namespace. Unset: false."
                    type: boolean
                  image:
                    description: "Full image reference. Unset: the built-in one."
                    pattern: >-
                      ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  imagePullPolicy:
                    description: "When to pull the image. Unset: as Kubernetes decides from the tag."
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imageRegistrySecret:
                    description: "Secret that gives access to the registry. Unset: only those of commonConfig."
                    properties:
                      name:
                        default: ""
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  nodePort:
                    description: "Port on every node, for a NodePort Service. Unset: Kubernetes picks one."
                    format: int32
                    maximum: 32767.0
                    minimum: 30000.0
                    type: integer
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: "Annotations of the pods. Unset: none."
                    type: object
                  podResourceAPISocketPath:
                    default: /var/lib/kubelet/pod-resources
                    description: "Directory on the node that holds the kubelet's pod resources socket. Unset: /var/lib/kubelet/pod-resources."
                    pattern: ^(/[^/\0]+)*(/)?$
                    type: string
                  port:
                    default: 5000
                    description: "Port of the metrics, on the pods and the Service. Unset: 5000."
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                  prometheus:
                    description: "Objects for the Prometheus Operator. Unset: none."
                    properties:
                      serviceMonitor:
                        description: "A ServiceMonitor for the exporter. Unset: none."
                        properties:
                          attachMetadata:
                            description: "Metadata that Prometheus adds to each target. Unset: none."
                            properties:
                              node:
                                description: "Make the node's labels available to relabelling rules. Unset: false."
                                type: boolean
                            type: object
                          authorization:
                            description: "The Authorization header that Prometheus sends to the proxy. Unset: none."
                            properties:
                              credentials:
                                description: "Key of a Secret that holds the credentials. Unset: none."
                                properties:
                                  key:
                                    description: The key within it.
                                    type: string
                                  name:
                                    default: ""
                                    description: "Name of the object, in this namespace. Unset: empty, which matches none."
                                    type: string
                                  optional:
                                    description: "Carry on if the object or key is missing. Unset: false."
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              type:
                                description: "Scheme of the header. Unset: Bearer."
                                type: string
                            type: object
                          bearerTokenFile:
                            description: "File in the Prometheus container with a token for the proxy; prefer authorization. Unset: none."
                            type: string
                          enable:
                            description: "Create the ServiceMonitor, if its CRD is installed. Unset: false."
                            type: boolean
                          honorLabels:
                            default: true
                            description: "Where a metric's label clashes with one of the target's, keep the metric's. Unset: true."
                            type: boolean
                          honorTimestamps:
                            description: "Keep the exporter's timestamps. Unset: as Prometheus is configured."
                            type: boolean
                          interval:
                            description: "Time between scrapes, such as 30s. Unset: as Prometheus is configured."
                            pattern: ^([0-9]+)(ms|s|m|h)$
                            type: string
                          labels:
                            additionalProperties:
                              type: string
                            description: "Labels of the ServiceMonitor, by which a Prometheus selects it. Unset: none are added."
                            type: object
                          metricRelabelings:
                            description: "Rules applied to each sample before it is stored. Unset: none."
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
                          tlsConfig:
                            description: "How Prometheus connects to the proxy. Unset: it verifies with its own trusted authorities."
                            properties:
                              ca:
                                description: "The authority that signed the proxy's certificate. Unset: caFile, or those that Prometheus trusts."
                                properties:
                                  configMap:
                                    description: "Key of a ConfigMap that holds it. Unset: secret is used."
                                    properties:
                                      key:
                                        description: The key within it.
                                        type: string
                                      name:
                                        default: ""
                                        description: "Name of the object, in this namespace. Unset: empty, which matches none."
                                        type: string
                                      optional:
                                        description: "Carry on if the object or key is missing. Unset: false."
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  secret:
                                    description: "Key of a Secret that holds it. Unset: configMap is used."
                                    properties:
                                      key:
                                        description: The key within it.
                                        type: string
                                      name:
                                        default: ""
                                        description: "Name of the object, in this namespace. Unset: empty, which matches none."
                                        type: string
                                      optional:
                                        description: "Carry on if the object or key is missing. Unset: false."
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              caFile:
                                description: "The same, as a file in the Prometheus container. Unset: none."
                                type: string
                              cert:
                                description: "The certificate that Prometheus presents. Unset: certFile, or none."
                                properties:
                                  configMap:
                                    description: "Key of a ConfigMap that holds it. Unset: secret is used."
                                    properties:
                                      key:
                                        description: The key within it.
                                        type: string
                                      name:
                                        default: ""
                                        description: "Name of the object, in this namespace. Unset: empty, which matches none."
                                        type: string
                                      optional:
                                        description: "Carry on if the object or key is missing. Unset: false."
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  secret:
                                    description: "Key of a Secret that holds it. Unset: configMap is used."
                                    properties:
                                      key:
                                        description: The key within it.
                                        type: string
                                      name:
                                        default: ""
                                        description: "Name of the object, in this namespace. Unset: empty, which matches none."
                                        type: string
                                      optional:
                                        description: "Carry on if the object or key is missing. Unset: false."
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              certFile:
                                description: "The same, as a file in the Prometheus container. Unset: none."
                                type: string
                              insecureSkipVerify:
                                description: "Accept any certificate. Unset: false."
                                type: boolean
                              keyFile:
                                description: "The same, as a file in the Prometheus container. Unset: none."
                                type: string
                              keySecret:
                                description: "Key of a Secret that holds that certificate's private key. Unset: keyFile, or none."
                                properties:
                                  key:
                                    description: The key within it.
                                    type: string
                                  name:
                                    default: ""
                                    description: "Name of the object, in this namespace. Unset: empty, which matches none."
                                    type: string
                                  optional:
                                    description: "Carry on if the object or key is missing. Unset: false."
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              maxVersion:
                                description: "Newest version of TLS to accept. Unset: as Prometheus decides."
                                enum:
                                - TLS13
                                - TLS12
                                - TLS11
                                - TLS10
                                type: string
                              minVersion:
                                description: "Oldest version of TLS to accept. Unset: as Prometheus decides."
                                enum:
                                - TLS13
                                - TLS12
                                - TLS11
                                - TLS10
                                type: string
                              serverName:
                                description: "Name to expect in the proxy's certificate. Unset: the target's address."
                                type: string
                            type: object
                        type: object
                    type: object
                  rbacConfig:
                    description: "A proxy that lets only authorised clients read the metrics. Unset: anyone who reaches the port can."
                    properties:
                      clientCAConfigMap:
                        description: "ConfigMap whose ca.crt signs the clients' certificates. Unset: clients present tokens."
                        properties:
                          name:
                            default: ""
                            description: "Name of the object. Unset or empty: none is used."
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      disableHttps:
                        description: "Serve plain HTTP. Unset: false."
                        type: boolean
                      enable:
                        description: "Put kube-rbac-proxy in front of the exporter. Unset: false."
                        type: boolean
                      image:
                        description: "Full image reference of the proxy. Unset: the built-in one."
                        pattern: >-
                          ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                        type: string
                      secret:
                        description: "Secret with the proxy's tls.crt and tls.key. Unset: a self-signed certificate."
                        properties:
                          name:
                            default: ""
                            description: "Name of the object. Unset or empty: none is used."
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      staticAuthorization:
                        description: "One client that is let in without asking the API server. Unset: none."
                        properties:
                          clientName:
                            description: "The common name in the client's certificate. Unset: empty."
                            type: string
                          enable:
                            description: "Let that client in. Unset: false."
                            type: boolean
                        type: object
                    type: object
                  resource:
                    default:
                      limits:
                        cpu: "2"
                        memory: 4G
                      requests:
                        cpu: 500m
                        memory: 512M
                    description: "Requests and limits of the exporter. Unset: it requests 500m CPU and 512M of memory, and is limited to 2 and 4G."
                    properties:
                      claims:
                        description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.claims`."
                        items:
                          properties:
                            name:
                              description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.claims.name`."
                              type: string
                            request:
                              description: "As in Kubernetes: see `kubectl explain pod.spec.containers.resources.claims.request`."
                              type: string
                          required:
                          - name
                          type: object
                        type: array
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
                  selector:
                    additionalProperties:
                      type: string
                    description: "Labels that a node needs to run this component; empty means every node. Unset: spec.selector."
                    type: object
                  serviceAnnotations:
                    additionalProperties:
                      type: string
                    description: "Annotations of the Service. Unset: none."
                    type: object
                  serviceType:
                    default: ClusterIP
                    description: "Type of the Service. Unset: ClusterIP."
                    enum:
                    - ClusterIP
                    - NodePort
                    type: string
                  tolerations:
                    description: "Further tolerations of the pods. Unset: only the taints of a node in repair are tolerated."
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
                    description: "How pods are replaced after a change. Unset: one at a time."
                    properties:
                      maxUnavailable:
                        default: 1
                        description: "How many pods a RollingUpdate may take down at once. Unset: 1."
                        format: int32
                        maximum: 2147483647.0
                        minimum: -2147483648.0
                        type: integer
                      upgradeStrategy:
                        description: "RollingUpdate replaces pods by itself, OnDelete when you delete them. Unset: RollingUpdate."
                        enum:
                        - RollingUpdate
                        - OnDelete
                        type: string
                    type: object
                type: object
              remediationWorkflow:
                description: "Automatic repair of nodes that report a GPU fault. Unset: off."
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
                  configMapImage:
                    description: "Image that holds such a ConfigMap, used if config is unset. Unset: none."
                    pattern: >-
                      ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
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
              selector:
                additionalProperties:
                  type: string
                description: "Labels that a node needs to be served, such as feature.node.kubernetes.io/amd-gpu: \"true\". Unset: that label if the driver is on, and otherwise every node."
                type: object
              testRunner:
                description: "The component that tests GPUs found unhealthy. It needs the metrics exporter. Unset: off."
                properties:
                  config:
                    description: "ConfigMap that describes the tests in config.json. Unset: the image's own tests."
                    properties:
                      name:
                        default: ""
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  enable:
                    description: "Whether to run this component. Unset: off."
                    type: boolean
                  image:
                    description: "Full image reference. Unset: the built-in one."
                    pattern: >-
                      ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  imagePullPolicy:
                    description: "When to pull the image. Unset: as Kubernetes decides from the tag."
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imageRegistrySecret:
                    description: "Secret that gives access to the registry. Unset: only those of commonConfig."
                    properties:
                      name:
                        default: ""
                        description: "Name of the object. Unset or empty: none is used."
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  logsLocation:
                    description: "Where test logs go. Unset: /var/log/amd-test-runner on the node."
                    properties:
                      hostPath:
                        default: /var/log/amd-test-runner
                        description: "Directory of the logs on the node. Unset: /var/log/amd-test-runner."
                        type: string
                      logsExportSecrets:
                        description: "Secrets with access to the object stores that receive copies. Unset: logs stay on the node."
                        items:
                          description: A ConfigMap or Secret in the namespace where the pods run.
                          properties:
                            name:
                              default: ""
                              description: "Name of the object. Unset or empty: none is used."
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        type: array
                      mountPath:
                        default: /var/log/amd-test-runner
                        description: "Directory of the logs inside the container. Unset: /var/log/amd-test-runner."
                        type: string
                    type: object
                  selector:
                    additionalProperties:
                      type: string
                    description: "Labels that a node needs to run this component; empty means every node. Unset: spec.selector."
                    type: object
                  tolerations:
                    description: "Tolerations of the pods. Unset: none."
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
                    description: "How pods are replaced after a change. Unset: one at a time."
                    properties:
                      maxUnavailable:
                        default: 1
                        description: "How many pods a RollingUpdate may take down at once. Unset: 1."
                        format: int32
                        maximum: 2147483647.0
                        minimum: -2147483648.0
                        type: integer
                      upgradeStrategy:
                        description: "RollingUpdate replaces pods by itself, OnDelete when you delete them. Unset: RollingUpdate."
                        enum:
                        - RollingUpdate
                        - OnDelete
                        type: string
                    type: object
                type: object
            type: object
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
              configManager:
                description: Counts for the config manager. Absent when it is off.
                properties:
                  availableNumber:
                    description: Nodes on which it is available. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                  desiredNumber:
                    description: Nodes that should run the component. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                  nodesMatchingSelectorNumber:
                    description: Nodes that the selector matches. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                type: object
              devicePlugin:
                description: Counts for the device plugin. Absent when it is off.
                properties:
                  availableNumber:
                    description: Nodes on which it is available. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                  desiredNumber:
                    description: Nodes that should run the component. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                  nodesMatchingSelectorNumber:
                    description: Nodes that the selector matches. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                type: object
              driver:
                description: Counts for the driver. Absent when it is off.
                properties:
                  availableNumber:
                    description: Nodes on which it is available. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                  desiredNumber:
                    description: Nodes that should run the component. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                  nodesMatchingSelectorNumber:
                    description: Nodes that the selector matches. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                type: object
              metricsExporter:
                description: Counts for the metrics exporter. Absent when it is off.
                properties:
                  availableNumber:
                    description: Nodes on which it is available. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                  desiredNumber:
                    description: Nodes that should run the component. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                  nodesMatchingSelectorNumber:
                    description: Nodes that the selector matches. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                type: object
              nodeModuleStatus:
                additionalProperties:
                  description: The driver on one node.
                  properties:
                    bootId:
                      description: The node's boot ID, by which a reboot is recognised.
                      type: string
                    containerImage:
                      description: Image from which the driver was loaded.
                      type: string
                    kernelVersion:
                      description: Kernel for which it was loaded.
                      type: string
                    lastTransitionTime:
                      description: When it was loaded.
                      type: string
                    status:
                      description: Where the node's install or upgrade stands, such as Upgrade-Complete.
                      type: string
                    upgradeStartTime:
                      description: When the node's current upgrade began.
                      type: string
                  type: object
                description: >-
                  The driver on each selected node, by node name. Large fleets give less detail,
                  to keep the object small.
                type: object
                x-kubernetes-map-type: atomic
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
              remediationWorkflow:
                description: Always absent, as under AMD's operator. See repair.
                properties:
                  availableNumber:
                    description: Nodes on which it is available. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                  desiredNumber:
                    description: Nodes that should run the component. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                  nodesMatchingSelectorNumber:
                    description: Nodes that the selector matches. Absent when 0.
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    type: integer
                type: object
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

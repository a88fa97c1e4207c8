# The default operands. Every image is named, since NVIDIA's operator has no defaults for them.
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
spec:
  operator: {runtimeClass: nvidia}
  daemonsets: {priorityClassName: system-node-critical}
  driver:
    repository: registry.example/nvidia
    image: driver
    version: 570.172.08
    manager: {repository: registry.example/nvidia, image: k8s-driver-manager, version: v1.0.0}
    upgradePolicy:
      autoUpgrade: true
      maxUnavailable: 25%
      podDeletion: {timeoutSeconds: 300}
  validator: {repository: registry.example/nvidia, image: gpu-operator, version: v26.7.0}
  toolkit: {repository: registry.example/nvidia, image: container-toolkit, version: v1.19.0}
  devicePlugin: {repository: registry.example/nvidia, image: k8s-device-plugin, version: v0.19.0}
  gfd: {repository: registry.example/nvidia, image: k8s-device-plugin, version: v0.19.0}
  dcgmExporter: {repository: registry.example/nvidia, image: dcgm-exporter, version: 4.5.0-4.8.0}
  migManager: {repository: registry.example/nvidia, image: k8s-mig-manager, version: v0.14.0}
  dcgm: {enabled: false}
  nodeStatusExporter: {enabled: false}

# The README's upgrade. Only the operands that it needs are on.
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata: {name: cluster-policy}
spec:
  driver:
    version: 580.2.2
    upgradePolicy: {autoUpgrade: true, maxParallelUpgrades: 2, maxUnavailable: 2}
  toolkit: {enabled: false}
  devicePlugin: {enabled: false}
  gfd: {enabled: false}
  dcgm: {enabled: false}
  dcgmExporter: {enabled: false}
  migManager: {enabled: false}

apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
spec:
  driver:
    version: 580
    upgradePolicy:
      autoUpgade: true
      kernelModuleType: open

//! What to do about each reason that status can give. `docs/upgrades.md` has the long form.

pub fn advice(reason: &str) -> Option<&'static str> {
    Some(match reason {
        "DriverFailed" => "Mend the version or configuration, or run `gpu-operator upgrade retry`.",
        "DriverInUse" => {
            "Find what holds the old module, add it to gpuConsumers, and run `gpu-operator upgrade retry`."
        }
        "NodeFailed" => "Mend the node, and run `gpu-operator upgrade start NODE`.",
        "PullFailed" => "Correct the image's tag or the pull secret.",
        "EvictionRefused" => "Relax the disruption budget, or move the pod.",
        "NotEmptied" | "BuildFailed" => "Mend the cause, and run `gpu-operator upgrade retry`.",
        "InstallFailed" => "Correct the driver's version or configuration.",
        "RebootFailed" => "Reboot the node yourself.",
        "PodStuck" => "Remove what keeps the pod terminating, such as a finalizer.",
        "UnmanagedPod" | "LocalData" | "SparedPod" => "Move the pod, or let the upgrade policy evict it.",
        "DaemonSetPod" | "TolerantPod" => "Narrow the pod's tolerations.",
        "StaticPod" => "Remove the pod's manifest from the node.",
        "BudgetExhausted" => "Return those nodes to service, or raise maxUnavailable.",
        "Cordoned" | "NodeNotReady" | "Tainted" => "Return the node to service.",
        "NoCanary" => "Make canary.nodeSelector match a node of that kind.",
        "NoGroups" => "Correct groupBy, or label the nodes.",
        "Adopted" => "Make the policy agree, or run `gpu-operator upgrade retry` to roll the difference out.",
        "AnotherOperator" => "Stop that operator; `gpu-operator check` says what would then change.",
        "Frozen" => "Mend the policy, or bring back the node's OS labels.",
        "PodRefused" => "Have the quota, webhook or admission policy admit the driver's pods.",
        "WaitingForJobs" => "Wait, or set maxJobWaitSeconds.",
        "Paused" => "Run `gpu-operator upgrade resume`, or unset upgradePolicy.paused.",
        "OutsideWindow" => "Wait, or run `gpu-operator upgrade start NODE`.",
        "Skipped" => "Remove the label when the node may be upgraded.",
        "NoVersion" => "Set the driver's version in the policy.",
        "WaitingToRemove" | "WaitingToInstall" => "Wait for the pod to end, or move it.",
        "InvalidSpec" => "Correct the field; `gpu-operator check -f FILE` shows its line.",
        "MissingReference" => "Create it, or correct the name in the policy.",
        "InRepair" => "`gpu-operator status NODE` shows its repair.",
        "TooManyFaults" => "Check what reports these faults.",
        "InvalidMapping" => "Correct the mapping. Nodes that are in repair go on meanwhile.",
        "OperandNotReady" => "`gpu-operator status NODE` shows the node's pods.",
        _ => return None,
    })
}

"""CDK constructs for AWS Parallel Computing Service, checked against instance-type hardware."""

from pcs_preflight import DeclarationError, Hardware, Intent, Waiver
from pcs_preflight.declaration.overrides import AutoDetect, Gpus, Gres, GresFlag, Topology

from .choices import (
    BootCheck,
    ClusterSize,
    DeepHealthCheck,
    LogType,
    NetworkTopology,
    NetworkType,
    RepairAction,
    ScriptCaching,
    SlurmVersion,
)
from .cluster import Accounting, Cluster, JobSubmitPlugin
from .cluster_base import ICluster
from .efa import NetworkInterface
from .gates.adoption import HardwareChecks
from .lifecycle import ExecutionPolicy, LifecycleAction, LifecycleStage, OnError
from .node_group import ComputeNodeGroup, IComputeNodeGroup
from .purchase import Purchase, SpotStrategy
from .queue import IQueue, Queue
from .script import Script
from .user_data import UserDataPart

__all__ = [
    "Accounting",
    "AutoDetect",
    "BootCheck",
    "Cluster",
    "ClusterSize",
    "ComputeNodeGroup",
    "DeclarationError",
    "DeepHealthCheck",
    "ExecutionPolicy",
    "Gpus",
    "Gres",
    "GresFlag",
    "Hardware",
    "HardwareChecks",
    "ICluster",
    "IComputeNodeGroup",
    "IQueue",
    "Intent",
    "JobSubmitPlugin",
    "LifecycleAction",
    "LifecycleStage",
    "LogType",
    "NetworkInterface",
    "NetworkTopology",
    "NetworkType",
    "OnError",
    "Purchase",
    "Queue",
    "RepairAction",
    "Script",
    "ScriptCaching",
    "SlurmVersion",
    "SpotStrategy",
    "Topology",
    "UserDataPart",
    "Waiver",
]

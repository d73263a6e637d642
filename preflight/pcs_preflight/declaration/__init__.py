"""What users declare, as values: node groups, clusters, queues, and the grammar of their settings."""

from ..errors import DeclarationError
from .cluster import Cluster, Deployment, Queue
from .node_group import LaunchTemplate, NodeGroup
from .options import Intent, Options, Waiver
from .values import Place, Setting, Unresolved, Value

__all__ = [
    "Cluster",
    "DeclarationError",
    "Deployment",
    "Intent",
    "LaunchTemplate",
    "NodeGroup",
    "Options",
    "Place",
    "Queue",
    "Setting",
    "Unresolved",
    "Value",
    "Waiver",
]

"""Checks AWS PCS declarations against instance-type hardware. No CDK, and no AWS client of its own."""

from .declaration import DeclarationError, Deployment, Intent, NodeGroup, Waiver
from .findings import RULES, Finding, Rule, Severity
from .hardware import Hardware
from .rules.engine import check_deployment, check_node_group

__all__ = [
    "RULES",
    "DeclarationError",
    "Deployment",
    "Finding",
    "Hardware",
    "Intent",
    "NodeGroup",
    "Rule",
    "Severity",
    "Waiver",
    "check_deployment",
    "check_node_group",
]

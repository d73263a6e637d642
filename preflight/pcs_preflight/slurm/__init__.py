"""A model of what Slurm does with a declaration: detect devices, merge the records, register the node."""

from .view import NodeView, describe_nodes

__all__ = ["NodeView", "describe_nodes"]

"""What instance types are made of: the bundled catalog, live EC2 facts and MIG placement."""

from .catalog import catalog_hardware, catalog_types
from .facts import ALL_NUMA_NODES, NO_MIG, Evidence, Hardware, Origin
from .lookup import find_hardware

__all__ = [
    "ALL_NUMA_NODES",
    "NO_MIG",
    "Evidence",
    "Hardware",
    "Origin",
    "catalog_hardware",
    "catalog_types",
    "find_hardware",
]

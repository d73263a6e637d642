"""Joins the three sources of facts: `hardware=`, live EC2 and the catalog."""

from collections.abc import Iterable
from typing import Any

from .catalog import catalog_hardware
from .facts import Hardware, Origin
from .mig import mig_model_named


def find_hardware(
    instance_type: str, supplied: Iterable[Hardware] = (), live: Hardware | None = None
) -> Hardware | None:
    """Per fact, the last of `supplied` wins over `live`, and `live` over the catalog."""
    catalog = catalog_hardware(instance_type)
    overlays = [layer for layer in (live, *supplied) if layer and layer.instance_type == instance_type]
    if not overlays:
        return catalog
    facts: dict[str, Any] = {}
    origins: dict[str, Origin] = {}
    for layer in [catalog, *overlays] if catalog else overlays:
        for name, value in layer.known().items():
            facts[name], origins[name] = value, layer.origin(name)
    if gpu_name := facts.get("gpu_name"):
        # The driver's name says who made the GPU and which MIG table is its own.
        if "gpu_vendor" not in facts and gpu_name.lower().startswith(("nvidia", "tesla")):
            facts["gpu_vendor"], origins["gpu_vendor"] = "NVIDIA", origins["gpu_name"]
        if "mig_model" not in facts and (model := mig_model_named(gpu_name)):
            facts["mig_model"], origins["mig_model"] = model.key, origins["gpu_name"]
    return Hardware(instance_type, **facts, origins=origins)

"""An instance type's facts as a check reads them, remembering which ones the verdict rests on."""

from typing import Any

from ..hardware.facts import ALL_NUMA_NODES, Evidence, Hardware


class Machine:
    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self.name = hardware.instance_type
        self.needed: dict[str, None] = {}

    def need(self, fact: str) -> Any:
        """The fact, or `None`. A missing or inferred one is later reported as unknown."""
        self.needed[fact] = None
        return getattr(self.hardware, fact)

    def is_inferred(self, fact: str) -> bool:
        return self.hardware.origin(fact).evidence is Evidence.INFERRED

    @property
    def nvidia_gpus(self) -> int | None:
        """Does not count as needed: call `need_nvidia_gpus` where the verdict rests on it."""
        is_nvidia = self.hardware.has_nvidia_gpus
        return self.hardware.gpu_count if is_nvidia else None if is_nvidia is None else 0

    def need_nvidia_gpus(self) -> int | None:
        if self.need("gpu_count"):
            self.need("gpu_vendor")
        return self.nvidia_gpus

    @property
    def has_other_accelerators(self) -> bool:
        """Devices that Slurm may call GPUs, and whose detection is not modelled."""
        return bool(self.hardware.neuron_devices or (self.hardware.gpu_count and self.nvidia_gpus == 0))

    def local_cores(self, gpu: int) -> frozenset[int] | None:
        """The cores near a GPU. Slurm counts cores NUMA domain by NUMA domain."""
        cores, domains, places = self.hardware.cores, self.hardware.numa_nodes, self.hardware.gpu_numa_nodes
        place = places[gpu] if places and gpu < len(places) else None
        if cores and (domains == 1 or place == ALL_NUMA_NODES):
            return frozenset(range(cores))
        if not cores or not domains or place is None or place >= domains:
            return None
        return frozenset(range(place * cores // domains, (place + 1) * cores // domains))

    def need_locality(self) -> None:
        self.need("cores")
        if self.need("numa_nodes") != 1:
            self.need("gpu_numa_nodes")

    def describe_gpus(self) -> str:
        count, hardware = self.hardware.gpu_count, self.hardware
        if not count:
            return "no GPU"
        return f"{count} {hardware.gpu_model or hardware.gpu_name or ''} GPU{'s' * (count > 1)}".replace("  ", " ")

    @property
    def gpu_statement(self) -> str:
        return f"{self.name} has {self.describe_gpus()}"

"""The devices that `AutoDetect` finds on a node."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..hardware.gpu_names import detected_name
from ..hardware.mig import Layout
from .machine import Machine

NVML_METHODS = ("nvml", "full")
NVIDIA_METHODS = (*NVML_METHODS, "nvidia")


class Gpu(NamedTuple):
    """A whole GPU, or a MIG instance on the GPU of that `number`."""

    number: int
    name: str
    profile: str | None
    cores: frozenset[int] | None
    links: tuple[int, ...] | None

    @property
    def file(self) -> str | None:
        """A MIG instance has several files, which no `File` entry equals."""
        return None if self.profile else f"/dev/nvidia{self.number}"


def detect_gpus(
    method: str | None, machine: Machine, layouts: Sequence[Layout], declared_types: Iterable[str]
) -> list[Gpu]:
    """`layouts` has the MIG instances of the first GPUs; the rest are whole."""
    count = machine.nvidia_gpus or 0
    if method not in NVIDIA_METHODS:
        return []
    # Without the driver's name, any declared type might match. The missing fact is reported apart.
    name = machine.hardware.gpu_name or "|".join(declared_types)
    gpus = []
    for number in range(count):
        cores = machine.local_cores(number)
        if method == "nvidia":
            gpus.append(Gpu(number, detected_name(name), None, cores, None))
        elif number < len(layouts) and layouts[number]:
            gpus += [Gpu(number, detected_name(name, p), p, cores, None) for p in layouts[number]]
        else:
            links = tuple(-1 if other == number else 0 for other in range(count))
            gpus.append(Gpu(number, detected_name(name), None, cores, links))
    return gpus

"""CPUs and memory, from sysfs. Only online CPUs count, because PCS turns SMT off."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from .files import names_in, plural, read
from .ranges import parse_numbers

_CPUS = "/sys/devices/system/cpu"
_NODES = "/sys/devices/system/node"


class Machine(NamedTuple):
    """Each domain is the set of its online CPUs. An empty list means that the kernel does not say."""

    instance_type: str | None
    online: frozenset[int]
    cores: list[frozenset[int]]  # In Slurm's order, so that an index is a `Cores` number.
    packages: list[frozenset[int]]
    numa_nodes: list[frozenset[int]]
    l3_caches: list[frozenset[int]]
    memory_mib: int | None

    def domains(self, noun: str) -> list[frozenset[int]]:
        return {
            "core": self.cores,
            "package": self.packages,
            "NUMA node": self.numa_nodes,
            "L3 cache": self.l3_caches,
        }[noun]

    def describe(self) -> str:
        counts = [
            plural(len(self.domains(noun)), noun) if self.domains(noun) else f"an unknown number of {noun}s"
            for noun in ("core", "package", "NUMA node", "L3 cache")
        ]
        memory = f" and {self.memory_mib} MiB of memory" if self.memory_mib else ""
        return f"The {self.instance_type or 'machine'} has {', '.join(counts)}{memory}."


def touched(domains: list[frozenset[int]], cpus: frozenset[int]) -> list[int]:
    return [index for index, domain in enumerate(domains) if domain & cpus]


def read_machine() -> Machine:
    online = parse_numbers(read(f"{_CPUS}/online")) or frozenset()
    packages = _grouped(online, lambda cpu: read(f"{_CPUS}/cpu{cpu}/topology/physical_package_id"))
    cores = _grouped(online, lambda cpu: read(f"{_CPUS}/cpu{cpu}/topology/thread_siblings_list"))
    l3_caches = _grouped(online, _l3_cache)
    node_of = {
        cpu: name
        for name in names_in(_NODES) or []
        if re.fullmatch(r"node[0-9]+", name)
        for cpu in parse_numbers(read(f"{_NODES}/{name}/cpulist")) or ()
    }
    numa_nodes = _grouped(online, node_of.get)
    cores.sort(key=lambda core: [touched(level, core) for level in (packages, numa_nodes, l3_caches)])
    memory = re.search(r"^MemTotal:\s+([0-9]+) kB", read("/proc/meminfo") or "", re.MULTILINE)
    return Machine(
        instance_type=read("/sys/devices/virtual/dmi/id/product_name") or None,
        online=online,
        cores=cores,
        packages=packages,
        numa_nodes=numa_nodes,
        l3_caches=l3_caches,
        memory_mib=int(memory[1]) // 1024 if memory else None,
    )


def _grouped(cpus: frozenset[int], domain_of: Callable[[int], str | None]) -> list[frozenset[int]]:
    groups: dict[str, set[int]] = {}
    for cpu in sorted(cpus):
        domain = domain_of(cpu)
        if not domain or domain == "-1":
            return []
        groups.setdefault(domain, set()).add(cpu)
    return [frozenset(group) for group in groups.values()]


def _l3_cache(cpu: int) -> str | None:
    folder = f"{_CPUS}/cpu{cpu}/cache"
    for name in reversed(names_in(folder) or []):
        if read(f"{folder}/{name}/level") == "3":
            return read(f"{folder}/{name}/shared_cpu_list")
    return None

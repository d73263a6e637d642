"""The typed ways to override discovery: `Gpus`, `Gres` and `Topology`. `render.py` writes them out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeGuard

from ..errors import DeclarationError
from ..hardware.mig import Layout, is_profile_name
from .grammar import GrammarError, parse_files, render_files, render_ranges
from .gres import SHARED_NAMES
from .lifecycle import MigPlan

# Text stands for a CDK token, or for a count with a suffix such as `4G`.
Count = int | float | str


class AutoDetect(StrEnum):
    """How Slurm finds GPUs. `FULL` needs Slurm 26.05."""

    NVML = "nvml"
    NVIDIA = "nvidia"
    FULL = "full"
    RSMI = "rsmi"
    ONEAPI = "oneapi"
    NRT = "nrt"
    OFF = "off"


class GresFlag(StrEnum):
    """The `Flags` of a `gres.conf` record."""

    COUNT_ONLY = "CountOnly"
    EXPLICIT = "explicit"
    ONE_SHARING = "one_sharing"
    ALL_SHARING = "all_sharing"
    NVIDIA_GPU_ENV = "nvidia_gpu_env"
    AMD_GPU_ENV = "amd_gpu_env"
    INTEL_GPU_ENV = "intel_gpu_env"
    OPENCL_ENV = "opencl_env"
    NO_GPU_ENV = "no_gpu_env"
    ENV_UUID = "env_uuid"


def is_number_token(value: object) -> TypeGuard[float]:
    """The CDK encodes an unresolved number as a huge negative float."""
    return isinstance(value, int | float) and value < -1e280


def _count(where: str, value: Count | None, *, least: int = 1, suffix: bool = False) -> Count | None:
    if value is None or is_number_token(value) or (isinstance(value, str) and (suffix or "${Token[" in value)):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float) or value < least or value % 1 != 0:
        raise DeclarationError(f"{where} is {value!r}; give a whole number of at least {least}.")
    return int(value)


def _word(where: str, value: str | None) -> str | None:
    if value is not None and not (isinstance(value, str) and re.fullmatch(r"[^\s:,=#\"\\()]+", value)):
        raise DeclarationError(f"{where} is {value!r}; give one word, without spaces or any of : , = # ( ).")
    return value


def _layout(where: str, profiles: object) -> Layout:
    if isinstance(profiles, str) or not isinstance(profiles, Sequence) or not profiles:
        raise DeclarationError(f"{where} is {profiles!r}; give a list such as ['3g.20gb', '3g.20gb'].")
    for name in profiles:
        if not isinstance(name, str) or not is_profile_name(name):
            raise DeclarationError(
                f"{where} holds {name!r}; give profile names such as '1g.5gb'. "
                "`pcs-preflight explain TYPE` lists a type's profiles."
            )
    return tuple(profiles)


@dataclass(frozen=True)
class Gpus:
    """How a node group offers its GPUs. Use one of the factories.

    `count` and `type` come from the catalog. If you give them they are checked, and they are required
    where the catalog lacks the fact or the instance type is a token.
    """

    gpu_count: Count | None = None
    gpu_type: str | None = None
    autodetect: bool = True
    shared_as: str | None = None
    shares_per_gpu: int = 0
    mig_plan: MigPlan | None = None

    @classmethod
    def whole(cls, *, count: Count | None = None, type: str | None = None, autodetect: bool = True) -> "Gpus":
        """Whole GPUs, as `gpu:TYPE:COUNT`.

        :param count: How many to offer. Fewer than the type has turns detection off, or the node would drain.
        :param type: What jobs call them. Default: EC2's name, such as `H100`.
        :param autodetect: Let Slurm find each GPU's cores. Without it, jobs lose GPU affinity.
        """
        if not isinstance(autodetect, bool):
            raise DeclarationError(f"Gpus: autodetect is {autodetect!r}; give True or False.")
        return cls(_count("Gpus: count", count), _word("Gpus: type", type), autodetect)

    @classmethod
    def shards(
        cls, per_gpu: int, *, count: Count | None = None, type: str | None = None, autodetect: bool = True
    ) -> "Gpus":
        """Whole GPUs that jobs may also share, as `--gres=shard:N`. Shards do not isolate jobs.

        :param per_gpu: Shards on each GPU.
        """
        return cls.whole(count=count, type=type, autodetect=autodetect)._shared("shard", per_gpu)

    @classmethod
    def mps(
        cls,
        per_gpu: int = 100,
        *,
        count: Count | None = None,
        type: str | None = None,
        autodetect: bool = True,
    ) -> "Gpus":
        """Whole GPUs that jobs may also share through MPS, as `--gres=mps:N`. You start the MPS daemon.

        :param per_gpu: Shares on each GPU. With the default, a share is one percent.
        """
        return cls.whole(count=count, type=type, autodetect=autodetect)._shared("mps", per_gpu)

    @classmethod
    def mig(cls, layout: Sequence[str], *, count: Count | None = None) -> "Gpus":
        """Partition every GPU alike. Jobs ask for `--gres=gpu:PROFILE:N`.

        :param layout: The instances on one GPU, such as `["3g.20gb", "2g.10gb", "1g.5gb", "1g.5gb"]`.
        :param count: The type's number of GPUs.
        """
        return replace(cls.whole(count=count), mig_plan=MigPlan(_layout("Gpus.mig: layout", layout)))

    @classmethod
    def mig_per_gpu(cls, layouts: Sequence[Sequence[str] | None], *, type: str | None = None) -> "Gpus":
        """Partition each GPU in its own way.

        :param layouts: One item per GPU, in `nvidia-smi` order. `None` leaves that GPU whole.
        :param type: What jobs call the whole ones.
        """
        if isinstance(layouts, str) or not isinstance(layouts, Sequence) or not any(layouts):
            raise DeclarationError(
                f"Gpus.mig_per_gpu: layouts is {layouts!r}; give one list of profiles or None per GPU, "
                "with at least one list. For no MIG at all, use Gpus.whole()."
            )
        per_gpu = tuple(
            () if layout is None else _layout(f"Gpus.mig_per_gpu: layouts[{index}]", layout)
            for index, layout in enumerate(layouts)
        )
        return replace(cls.whole(type=type), mig_plan=MigPlan(per_gpu=per_gpu))

    @classmethod
    def none(cls) -> "Gpus":
        """Says that a token or unlisted instance type has no GPUs. Only `custom_gres` needs to know."""
        return cls(gpu_count=0)

    def _shared(self, name: str, per_gpu: int) -> "Gpus":
        shares = _count("Gpus: per_gpu", per_gpu)
        if not isinstance(shares, int) or is_number_token(shares):
            raise DeclarationError(
                "Gpus: per_gpu must be a known number, because CloudFormation cannot multiply a token. "
                "Declare the node's total with Gres.record(name='shard', count=...) instead."
            )
        return replace(self, shared_as=name, shares_per_gpu=shares)


@dataclass(frozen=True)
class Gres:
    """A resource of your own, or a `gres.conf` record spelled out. Use one of the factories."""

    attributes: tuple[tuple[str, Count], ...]
    # The count of its `Gres` entry; `None` writes no entry.
    offered: Count | None
    no_consume: bool = False

    @classmethod
    def counter(cls, name: str, count: Count, *, type: str | None = None, no_consume: bool = False) -> "Gres":
        """A number that Slurm only counts, such as scratch space or licences on the node.

        :param count: How many each node has: a number, or text with a suffix such as `"4G"`.
        :param no_consume: Jobs must ask for it, but do not use it up.
        """
        _require_own_name("Gres.counter", name)
        if count is None:
            raise DeclarationError("Gres.counter: count is None; give how many each node has.")
        return cls.record(name=name, type=type, count=count, flags=[GresFlag.COUNT_ONLY], no_consume=no_consume)

    @classmethod
    def devices(cls, name: str, files: str | Sequence[str], *, type: str | None = None) -> "Gres":
        """Device files that Slurm hands out one at a time.

        :param files: Paths, or Slurm's short form such as `/dev/infiniband/uverbs[0-3]`.
        """
        _require_own_name("Gres.devices", name)
        return cls.record(name=name, type=type, file=files or "")

    @classmethod
    def record(
        cls,
        *,
        name: str | None = None,
        type: str | None = None,
        count: Count | None = None,
        file: str | Sequence[str] | None = None,
        multiple_files: str | Sequence[str] | None = None,
        cores: str | Sequence[int] | None = None,
        links: Sequence[int] | None = None,
        flags: Sequence[GresFlag] = (),
        autodetect: AutoDetect | None = None,
        offered: Count | None = None,
        no_consume: bool = False,
    ) -> "Gres":
        """Any record that PCS takes; the arguments are `gres.conf`'s attributes.

        Its `Gres` entry is written too, unless the record has no name or `slurm_settings` gives `Gres`.

        :param offered: The entry's count. Default: the record's own.
        :param no_consume: Jobs must ask for it, but do not use it up.
        """
        files = _files("Gres: file", file)
        given: dict[str, Count | None] = {
            "Name": _word("Gres: name", name),
            "Type": _word("Gres: type", type),
            "File": files,
            "MultipleFiles": _files("Gres: multiple_files", multiple_files),
            "Count": _count("Gres: count", count, least=0, suffix=True),
            "Cores": cores if cores is None or isinstance(cores, str) else render_ranges(_numbers("cores", cores)),
            "Links": links if links is None or isinstance(links, str) else ",".join(map(str, _numbers("links", links))),
            "Flags": (flags if isinstance(flags, str) else ",".join(flags)) or None,
            "AutoDetect": _word("Gres: autodetect", autodetect and str(autodetect)),
        }
        offered = _count("Gres: offered", offered, least=0, suffix=True)
        if offered is None:
            offered = given["Count"] if count is not None else _file_count(files)
        attributes = tuple((key, value) for key, value in given.items() if value is not None)
        return cls(attributes, offered, no_consume)


def _require_own_name(factory: str, name: str) -> None:
    if name is None:
        raise DeclarationError(f"{factory}: name is None; give the name that jobs will ask for.")
    if name in ("gpu", *SHARED_NAMES):
        raise DeclarationError(f"{factory}: name {name!r} is Slurm's own. Use gpus=, or Gres.record.")


def _numbers(name: str, values: object) -> list[int]:
    if not isinstance(values, Sequence) or not all(type(value) is int for value in values):
        raise DeclarationError(f"Gres: {name} is {values!r}; give a list of whole numbers.")
    return list(values)


def _files(where: str, files: str | Sequence[str] | None) -> str | None:
    if files is None or (isinstance(files, str) and files):
        return files
    if not isinstance(files, Sequence) or not files or not all(isinstance(file, str) for file in files):
        raise DeclarationError(f"{where} is {files!r}; give a path, or a list of paths.")
    return render_files(files)


def _file_count(files: str | None) -> int | None:
    if files and "${Token[" in files:
        raise DeclarationError("Gres: file is a token, so its files cannot be counted. Use Gres.record with count=.")
    try:
        return len(parse_files(files)) if files else None
    except GrammarError as error:
        raise DeclarationError(f"Gres: file {files!r} {error}.") from None


@dataclass(frozen=True)
class Topology:
    """What Slurm treats as a socket. Use one of the factories.

    `sockets` comes from the catalog. If you give it, it is checked, and it is required where the catalog
    lacks the fact or the instance type is a token.
    """

    parameter: str
    fact: str
    sockets: Count | None = None

    @classmethod
    def numa(cls, *, sockets: Count | None = None) -> "Topology":
        """Each NUMA domain is a socket. This is PCS's default from Slurm 26.05."""
        return cls("numa_node_as_socket", "numa_nodes", _count("Topology.numa: sockets", sockets))

    @classmethod
    def l3_cache(cls, *, sockets: Count | None = None) -> "Topology":
        """Each L3 cache is a socket."""
        return cls("l3cache_as_socket", "l3_caches", _count("Topology.l3_cache: sockets", sockets))

"""Rules on what names mean to the people who submit jobs, and on the reasons behind overrides."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from ..declaration.cluster import Queue
from ..declaration.gres import SHARED_NAMES
from ..declaration.node_group import NodeGroup
from ..findings import Finding, Severity, rule
from ..slurm.config import Declared, SocketKind
from ..slurm.node import Node
from ..slurm.view import advertised_gres, socket_kind
from ..wording import closest, listed, shown
from .cluster_wide import Owned

MEANING_DIFFERS = rule(
    "gres-meaning-differs",
    Severity.WARNING,
    "One GRES name and type stands for different things in one cluster",
    "The same request gets different hardware, depending on where the job lands.",
    "Give each its own type=, or make the shares equal. If the difference is meant, waive this rule.",
)
SOCKETS_DIFFER = rule(
    "socket-meaning-differs",
    Severity.WARNING,
    "The groups of one queue mean different things by a socket",
    "Options such as --ntasks-per-socket then depend on where the job lands.",
    "Give the groups the same topology=, or separate queues.",
)
NAME_SHADOWS = rule(
    "gres-name-misleads",
    Severity.WARNING,
    "A custom name shadows or nearly spells one of Slurm's own",
    "Slurm treats it as a plain resource, and users will take it for the built-in one.",
    "Spell the built-in name exactly, or choose one that cannot be mistaken for it.",
)
INTENT_MISSING = rule(
    "intent-missing",
    Severity.WARNING,
    "A construct overrides discovery without saying why",
    "An override outlives its workload, and nobody will know whether it may go.",
    'Add intent=Intent("why this group needs it").',
)
REVIEW_OVERDUE = rule(
    "review-overdue",
    Severity.INFO,
    "An override's review date has passed",
    "The workload that it was made for may be gone.",
    "Drop the override, or set a new review_by.",
)
_PLUGINS = ("gpu", *SHARED_NAMES, "nic")
# What Slurm tracks by itself, and words that users take for it.
_RESERVED = (
    "cpu",
    "mem",
    "memory",
    "node",
    "energy",
    "license",
    "billing",
    "vmem",
    "gpumem",
    "gpuutil",
    "mig",
)


def check_intent(group: NodeGroup, today: date | None) -> Iterator[Finding]:
    intent = group.options.intent
    if intent is None and group.options.from_construct and group.overrides_discovery:
        yield INTENT_MISSING.found("The group overrides what PCS would discover, and has no intent.")
    if today and intent and isinstance(intent.review_by, date) and intent.review_by < today:
        yield REVIEW_OVERDUE.found(f"The override was due for review on {intent.review_by}.")


def check_custom_names(declared: Declared) -> Iterator[Finding]:
    offered = [entry.name for entry in declared.entries or ()]
    for name in dict.fromkeys(record.name for record in declared.records):
        if name and name in offered and name not in _PLUGINS and (lookalike := _lookalike(name)):
            yield NAME_SHADOWS.found(f"The resource {shown(name)} reads like Slurm's {lookalike}.", about="Gres")


def _lookalike(name: str) -> str | None:
    plain = re.sub(r"[^a-z]", "", name.lower())
    for word in (*_PLUGINS, *_RESERVED):
        # One changed letter in three is another word: tpu and lic are no slips of gpu and nic.
        is_slip = word in _PLUGINS and (sorted(plain) == sorted(word) or re.sub(r"(.)\1", r"\1", plain) == word)
        if plain in (word, f"{word}s") or is_slip:
            return word
    return closest(plain, ["shard"], cutoff=0.8)


def check_meanings(
    groups: Sequence[NodeGroup], queues: Sequence[Queue], nodes: Mapping[int, Sequence[Node]]
) -> Iterator[Owned]:
    """`nodes` holds each group's booted nodes, by the group's `id()`."""
    first_use: dict[str, tuple[NodeGroup, str]] = {}
    for group in groups:
        reported: set[str] = set()
        for node in nodes[id(group)]:
            for label, meaning in _meanings(node).items():
                other, other_meaning = first_use.setdefault(label.lower(), (group, meaning))
                if other_meaning != meaning and label not in reported:
                    reported.add(label)
                    message = f"{shown(label)} is {meaning} here, and {other_meaning} in {other.name}."
                    yield group, MEANING_DIFFERS.found(message, about="Gres")

    by_key = {group.key: group for group in groups}
    for queue in queues:
        members = [node for key in queue.node_groups if key in by_key for node in nodes[id(by_key[key])]]
        kinds = {kind: node for node in reversed(members) if (kind := socket_kind(node))}
        if not all(_coincide(node, kind) for node in members for kind in kinds):
            uses = listed(f"one {kind.noun} in {node.declared.group.name}" for kind, node in reversed(kinds.items()))
            yield queue, SOCKETS_DIFFER.found(f"A socket is {uses}.", about="ComputeNodeGroupConfigurations")


def _coincide(node: Node, kind: SocketKind) -> bool:
    """Whether the node's sockets are things of this kind, by name or because the counts are equal."""
    own = socket_kind(node)
    count = getattr(node.machine.hardware, kind.fact)
    return own in (None, kind) or (count is not None and count == node.layout.sockets)


def _meanings(node: Node) -> dict[str, str]:
    """What one unit of each requestable label is. A plain `gpu` promises no model."""
    hardware = node.machine.hardware
    model = hardware.gpu_model or hardware.gpu_name
    card = model and f"{model}" + (f" ({hardware.gpu_memory_mib} MiB)" if hardware.gpu_memory_mib else "")
    meanings: dict[str, str] = {}
    if node.config.is_generated and card:
        meanings |= {e.label: f"a whole {card}" for e in advertised_gres(node) or () if e.name == "gpu" and e.type}
    for name, resource in (node.resources or {}).items():
        if name not in ("gpu", *SHARED_NAMES):
            for entry in resource.entries:
                meanings[entry.label] = "a device file" if resource.devices else "a plain count"
        elif card and name == "gpu":
            for device in resource.devices or ():
                profile = device.gpu and device.gpu.profile
                if device.type:
                    meanings[f"gpu:{device.type}"] = f"a {profile} slice of {card}" if profile else f"a whole {card}"
        elif card and (shares := max((device.amount for device in resource.devices or ()), default=0)):
            meanings[name] = f"1/{shares} of {card}"
    return meanings

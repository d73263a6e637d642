"""Rules on MIG profiles, layouts and the action that creates them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..declaration.lifecycle import AFTER_REGISTRATION, MigPlan
from ..findings import Finding, Severity, rule
from ..hardware.facts import NO_MIG
from ..hardware.mig import Fit, MigModel, describe_layout, judge_layout, mig_models, nearest_layouts
from ..slurm.detect import NVML_METHODS
from ..slurm.node import Node
from ..slurm.partitioning import Partitioning, names_a_profile
from ..wording import listed, plural
from .common import HARDWARE_INFERRED, HARDWARE_UNKNOWN, doubtful

UNSUPPORTED = rule(
    "mig-unsupported",
    Severity.ERROR,
    "MIG is declared on a GPU without it",
    "No instance can be created, so the node fails or drains.",
    "Choose a type with MIG, such as p4d, p5 or g7e, or share the GPUs with Gpus.shards().",
)
UNKNOWN_PROFILE = rule(
    "mig-profile-unknown",
    Severity.ERROR,
    "A MIG profile belongs to another GPU model, or to none",
    "The instance cannot be created, so the node fails or drains.",
    "Use this GPU's own profiles.",
)
DOES_NOT_FIT = rule(
    "mig-layout-does-not-fit",
    Severity.ERROR,
    "The MIG instances do not fit the GPUs",
    "They cannot all be created, so the node fails or drains.",
    "Use a layout that fits.",
)
NEEDS_DETECTION = rule(
    "mig-needs-nvml",
    Severity.ERROR,
    "MIG profiles are offered without NVML detection",
    "The node drains, or registers whole GPUs under a profile's name.",
    "Declare one record that holds only AutoDetect=nvml, or use Gpus.mig().",
)
NOT_DECLARED = rule(
    "mig-not-declared",
    Severity.WARNING,
    "An action partitions the GPUs, and Slurm is told of whole ones",
    "Jobs are granted a whole GPU and find it in slices.",
    NEEDS_DETECTION.fix,
)
UNREADABLE = rule(
    "mig-layout-unreadable",
    Severity.UNKNOWN,
    "The MIG totals are possible, and nothing readable creates them",
    "Unless something partitions the GPUs to match before slurmd starts, the node drains.",
    "Use Gpus.mig(), or give a NodeBootstrapped action the profiles as one comma-separated argument.",
)
TOO_LATE = rule(
    "mig-action-too-late",
    Severity.ERROR,
    "The GPUs are partitioned after the node registers",
    "The node drains, and creating the instances later does not undrain it.",
    "Move the action to the NodeBootstrapped stage.",
)
FIRST_BOOT_ONLY = rule(
    "mig-action-first-boot-only",
    Severity.WARNING,
    "The GPUs are partitioned on the first boot only",
    "MIG instances do not survive a reboot, after which the node drains.",
    "Set the action's ExecutionPolicy to EVERY_BOOT.",
)
WHOLE_GPUS_SHADOWED = rule(
    "mig-before-whole-gpus",
    Severity.WARNING,
    "A partitioned GPU comes before whole ones, on a node whose GPUs share all cores",
    "Slurm confuses their link numbers, and a job that asks for all the whole GPUs is given one too few.",
    "Put the whole GPUs first, and the partitioned ones after them.",
)
_ACTIONS = "NodeLifecycleActions"


def check_mig(node: Node) -> Iterator[Finding]:
    partitioning, machine, declared = node.partitioning, node.machine, node.declared
    profiles = [entry for entry in declared.entries_of("gpu") if entry.amount and names_a_profile(entry.type)]
    if not partitioning.is_wanted and not profiles:
        return
    gpus = machine.need_nvidia_gpus()
    if gpus == 0 or machine.need("mig_model") == NO_MIG:
        wanted = listed(profiles) or "a MIG layout"
        yield UNSUPPORTED.found(
            f"The group declares {wanted}, and {node.machine.gpu_statement}, without MIG.", about="Gres"
        )
        return

    records = declared.records_of("gpu")
    listed_whole = any(record.files and not record.is_one_device for record in records)
    by_hand = any(record.is_one_device for record in records)
    if declared.is_readable and not by_hand and (listed_whole or node.config.method not in NVML_METHODS):
        if profiles and (listed_whole or node.config.method == "nvidia"):
            cause = "File lists whole GPUs" if listed_whole else "AutoDetect=nvidia sees no MIG instance"
            yield NEEDS_DETECTION.found(f"Gres has {listed(profiles)}, but {cause}.", about="Gres")
        elif not profiles:
            yield NOT_DECLARED.found(f"A lifecycle action partitions the GPUs of {machine.name}.", about=_ACTIONS)
    elif node.config.is_generated:
        yield NOT_DECLARED.found(f"A lifecycle action partitions the GPUs of {machine.name}.", about=_ACTIONS)

    if machine.hardware.mig_model and not partitioning.model and partitioning.is_wanted:
        message = f"There is no MIG table called {machine.hardware.mig_model}."
        yield HARDWARE_UNKNOWN.found(message, f"Give mig_model one of {listed(mig_models())}.")
    elif partitioning.model and gpus and partitioning.plan:
        yield from _check_plan(node, partitioning.plan, partitioning.model, gpus)
        yield from _check_timing(node)
    elif partitioning.model and gpus and partitioning.totals:
        yield _judge_totals(node, partitioning, partitioning.model, partitioning.totals, gpus)


def _check_plan(node: Node, plan: MigPlan, model: MigModel, gpus: int) -> Iterator[Finding]:
    layouts = plan.layouts(gpus)
    if len(layouts) != gpus:
        message = f"Layouts are given for {plural(len(layouts), 'GPU')}, and {node.machine.gpu_statement}."
        yield DOES_NOT_FIT.found(message, "Give one layout, or None, for each GPU.", _ACTIONS)
    # Slurm lists whole GPUs first, and takes each one's -1 in Links, at its physical number, to bar that place.
    whole = [number for number, layout in enumerate(layouts) if not layout]
    barred = [number for place, number in enumerate(whole) if place < number < len(whole)]
    if barred and len(node.machine.local_cores(barred[0]) or ()) == node.machine.hardware.cores:
        message = f"GPUs {listed(whole)} of {node.machine.name} stay whole."
        yield WHOLE_GPUS_SHADOWED.found(message, about=_ACTIONS)
    for layout in filter(None, dict.fromkeys(layouts)):
        verdict = judge_layout(model, layout)
        if verdict.fit is Fit.FITS:
            continue
        where = f"{describe_layout(layout)} on one {model.key} of {node.machine.name}"
        if verdict.fit is Fit.PROBABLY_FITS:
            fix = "Try it on such a node, then waive this rule; or use a layout that NVIDIA publishes."
            yield HARDWARE_INFERRED.found(f"{where} should fit, but {verdict.reason}.", fix, _ACTIONS)
            continue
        broken = DOES_NOT_FIT if all(map(model.profile, layout)) else UNKNOWN_PROFILE
        finding = broken.found(f"The layout puts {where}, but {verdict.reason}.", _advice(model, layout), _ACTIONS)
        yield finding if verdict.fit is Fit.DOES_NOT_FIT else doubtful(finding, "MIG table")


def _check_timing(node: Node) -> Iterator[Finding]:
    actions = node.declared.group.mig_actions
    early = [action for action in actions if action.stage != AFTER_REGISTRATION]
    if not early:
        yield TOO_LATE.found(f"Action {actions[0].name} runs at {AFTER_REGISTRATION}.", about=_ACTIONS)
    elif all(action.execution_policy in (None, "FIRST_BOOT_ONLY") for action in early):
        yield FIRST_BOOT_ONLY.found(f"Action {early[0].name} runs only once.", about=_ACTIONS)


def _judge_totals(node: Node, found: Partitioning, model: MigModel, totals: Counter[str], gpus: int) -> Finding:
    entries = listed(node.declared.entries_of("gpu"))
    split = max(gpus - found.whole_gpus, 1)
    share = [name for name, total in totals.items() for _ in range(min(-(-total // split), 8)) if name]
    if found.strangers:
        types = [str(entry.type).lower() for entry in found.strangers]
        message = f"Gres has {listed(found.strangers)}, and the {model.key} of {node.machine.name} has no such profile."
        finding = UNKNOWN_PROFILE.found(message, _advice(model, share + types), "Gres")
        return doubtful(finding, "MIG table") if set(types) <= set(model.older_names) else finding
    if found.layouts is None:
        message = (
            f"Gres has {entries}, and no partitioning of the {gpus} {model.key} of {node.machine.name} yields that."
        )
        fix = f"Gres holds node totals: a layout's counts times the GPUs that have it. {_advice(model, share)}"
        finding = DOES_NOT_FIT.found(message, fix, "Gres")
        within_published = found.whole_gpus < gpus and all(
            totals[profile.name] <= profile.max_instances * split for profile in model.profiles
        )
        return doubtful(finding, "MIG table") if model.slices_inferred and within_published else finding
    return UNREADABLE.found(f"Gres has {entries}, which the GPUs of {node.machine.name} can yield.", about="Gres")


def _advice(model: MigModel, layout: Sequence[str]) -> str:
    nearest = "; ".join(map(describe_layout, nearest_layouts(model, layout)))
    profiles = "" if all(map(model.profile, layout)) else f"Its profiles are {listed(p.name for p in model.profiles)}. "
    return f"{profiles}The nearest layouts that fit one GPU: {nearest}."

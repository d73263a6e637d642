"""Rules that hold a record's words against the hardware: files, core numbers and GPU names."""

import re
from collections.abc import Iterator

from ..declaration.grammar import render_files, render_ranges
from ..declaration.gres import SHARED_NAMES
from ..declaration.records import Record
from ..findings import Finding, Severity, rule
from ..hardware.gpu_names import default_gres_type, false_claim
from ..slurm.machine import Machine
from ..slurm.node import Node
from ..slurm.partitioning import names_a_profile
from ..wording import plural, shown
from .common import about_record
from .records import Cause

FILE_MISSING = rule(
    "device-file-missing",
    Severity.ERROR,
    "A record names a device file that the node does not have",
    "slurmd exits, and the node never joins.",
    "Name only files that exist, each by its full path.",
)
FILE_UNKNOWN = rule(
    "device-file-unknown",
    Severity.UNKNOWN,
    "Whether a device file exists depends on the AMI or the launch template",
    "If it is missing, slurmd exits and the node never joins.",
    "Look on a running node, then waive this rule with what you saw.",
)
NOT_A_GPU = rule(
    "device-file-not-a-gpu",
    Severity.ERROR,
    "A gpu record names a file that is no GPU",
    "Slurm only tests that it exists, so jobs would be granted a GPU that is not there.",
    "Name /dev/nvidiaN files, or use Gpus.whole().",
)
CORES_OUT_OF_RANGE = rule(
    "cores-out-of-range",
    Severity.ERROR,
    "Cores names a core that the node does not have",
    "Slurm's daemons exit on reading it.",
    "Count physical cores from 0, not vCPUs: PCS turns SMT off. Better, drop Cores and use AutoDetect=nvml.",
)
MODEL_MISMATCH = rule(
    "gpu-model-mismatch",
    Severity.ERROR,
    "A GPU type names another model or memory size",
    "The node drains, or jobs that ask for that GPU get a different one.",
    "Use the GPU's own name.",
)

_ALWAYS_THERE = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_NUMBERED = re.compile(r"(/dev/(?:nvidia|neuron|infiniband/uverbs))(0|[1-9][0-9]{0,17})")


def check_claims(node: Node) -> Iterator[Cause]:
    machine, is_gpu_file_missing = node.machine, False
    for record in node.declared.records:
        name = (record.name or "").lower()
        for finding in _check_files(record, node):
            # Shares listed on the same absent GPUs have the same cause.
            if not (is_gpu_file_missing and name in SHARED_NAMES):
                yield name, finding
            is_gpu_file_missing |= name == "gpu" and finding.rule == FILE_MISSING.id
        if record.cores and (cores := machine.need("cores")) and max(record.cores) >= cores:
            message = (
                f"Record '{record}' names core {max(record.cores)}, and {machine.name} has "
                f"{plural(cores, 'core')} ({render_ranges(range(cores))})."
            )
            yield name, CORES_OUT_OF_RANGE.found(message, about=about_record(record))
    yield from (("gpu", finding) for finding in _check_gpu_types(node))


def _check_files(record: Record, node: Node) -> Iterator[Finding]:
    machine, about = node.machine, about_record(record)
    verdicts = {file: _exists(file, node) for file in record.files}
    missing = [file for file, (exists, _) in verdicts.items() if exists is False]
    unknown = [file for file, (exists, _) in verdicts.items() if exists is None]
    if missing:
        what = f"declares {plural(record.amount, 'GPU')} and " if record.name == "gpu" else ""
        message = f"Record '{record}' {what}names {shown(render_files(missing))}, but {verdicts[missing[0]][1]}."
        fix = None
        if missing[0].startswith("/dev/nvidia") and (gpus := machine.nvidia_gpus):
            files = render_files(f"/dev/nvidia{number}" for number in range(gpus))
            fix = f"Declare at most {plural(gpus, 'GPU')}: File={files}, or Gpus.whole() without count=."
        yield FILE_MISSING.found(message, fix, about)
        return
    if record.name == "gpu" and machine.nvidia_gpus is not None and not machine.has_other_accelerators:
        strangers = [file for file in record.files if not re.fullmatch(r"/dev/nvidia[0-9]+", file)]
        if strangers and not (record.is_one_device and len(strangers) < len(record.files)):
            message = (
                f"Record '{record}' offers {shown(render_files(strangers))} as a GPU, and {machine.name} "
                f"has {machine.describe_gpus()}."
            )
            yield NOT_A_GPU.found(message, about=about)
            return
    if unexplained := [file for file in unknown if verdicts[file][1]]:
        message = f"Record '{record}' names {shown(render_files(unexplained))}: {verdicts[unexplained[0]][1]}."
        yield FILE_UNKNOWN.found(message, about=about)


def _exists(file: str, node: Node) -> tuple[bool | None, str]:
    """Whether the file will be there, and why not. No reason is given where a missing fact is the cause."""
    machine = node.machine
    if file in _ALWAYS_THERE:
        return True, ""
    if not file.startswith("/") or re.search(r"[*?]", file):
        return False, "Slurm needs full paths and expands no wildcard"
    numbered = _NUMBERED.fullmatch(file)
    if file.startswith("/dev/nvidia"):
        gpus = machine.need_nvidia_gpus()
        has = machine.gpu_statement
        if gpus is None or gpus == 0:
            return None if gpus is None else False, has if gpus == 0 else ""
        if numbered or not file.startswith("/dev/nvidia-"):
            return (int(numbered[2]) < gpus if numbered else file == "/dev/nvidiactl"), has
    elif numbered and numbered[1] == "/dev/neuron":
        devices = machine.need("neuron_devices")
        if devices is not None and not (machine.hardware.gpu_count and not machine.nvidia_gpus):
            return int(numbered[2]) < devices, f"{machine.name} has {plural(devices, 'Neuron device')}"
    elif numbered:
        return _efa_device_exists(int(numbered[2]), node)
    return None, "the catalog does not know this file"


def _efa_device_exists(number: int, node: Node) -> tuple[bool | None, str]:
    machine, template = node.machine, node.declared.group.launch_template
    most = machine.hardware.efa_interfaces
    if most is not None and number >= machine.need("efa_interfaces"):
        return False, f"{machine.name} takes {plural(most, 'EFA interface')}"
    if template is None or not all(isinstance(interface.kind, str) for interface in template.interfaces):
        return None, "it exists only if the launch template attaches that many EFA interfaces"
    attached = sum(interface.is_efa for interface in template.interfaces)
    return (
        number < attached,
        f"the launch template attaches {plural(attached, 'EFA interface')} (see efa=True)",
    )


def _check_gpu_types(node: Node) -> Iterator[Finding]:
    machine, declared = node.machine, node.declared
    types = declared.types_of("gpu")
    if not types or machine.hardware.gpu_count == 0:
        return
    machine.need("gpu_name" if machine.hardware.gpu_model is None and machine.hardware.gpu_name else "gpu_model")
    for gres_type in {kind.lower(): kind for kind in types}.values():
        # A MIG profile's memory is a slice's, which the MIG rules judge.
        label = re.sub(r"[0-9]+gb", "", gres_type.lower()) if _is_slice(gres_type, node) else gres_type
        if claimed := false_claim(label, machine.hardware):
            message = f"GPU type {shown(gres_type)} claims {claimed}, and {machine.name} has {_gpus(machine)}."
            own = default_gres_type(machine.hardware, detected=False)
            yield MODEL_MISMATCH.found(message, f"Use the type {own}, or Gpus.whole() without type=.", "Gres")


def _is_slice(gres_type: str, node: Node) -> bool:
    return names_a_profile(gres_type) or node.partitioning.is_wanted


def _gpus(machine: Machine) -> str:
    memory = machine.hardware.gpu_memory_mib
    return machine.describe_gpus() + (f" of {memory} MiB" if memory else "")

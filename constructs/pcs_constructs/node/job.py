"""What Slurm gave the job that this process belongs to."""

from __future__ import annotations

import os
import re
import shutil
import subprocess

from .files import on_node, read
from .ranges import parse_numbers

_DEVICE_LISTS = ("SLURM_STEP_GPUS", "SLURM_JOB_GPUS")
_COUNTS = (
    "SLURM_GPUS_ON_NODE",
    "SLURM_SHARDS_ON_NODE",
    "SLURM_GPUS",
    "SLURM_GPUS_PER_NODE",
    "SLURM_GPUS_PER_SOCKET",
    "SLURM_GPUS_PER_TASK",
)
_GPU_REQUEST = re.compile(r"TresPer\w+=\S*?\b(?:gpu|shard|mps)\b(?![^,\s]*[:=]0(?:[,\s]|$))\S*")


def allowed_cpus() -> frozenset[int] | None:
    match = re.search(r"^Cpus_allowed_list:\s*(\S+)", read("/proc/self/status") or "", re.MULTILINE)
    return parse_numbers(match[1]) if match else None


def visible_devices() -> list[str]:
    text = os.environ.get("CUDA_VISIBLE_DEVICES") or os.environ.get("ROCR_VISIBLE_DEVICES", "")
    return [name for name in text.replace(" ", "").split(",") if name not in ("", "-1", "NoDevFiles")]


def gpu_grant_in_environment() -> str | None:
    """The variable that shows that the job was granted a GPU."""
    for name in _DEVICE_LISTS + _COUNTS:
        value = os.environ.get(name)
        if value and (name in _DEVICE_LISTS or value.rpartition(":")[2] != "0"):
            return f"{name}={value}"
    return None


def gpu_grant_at_controller(job: str) -> tuple[bool | None, str]:
    """Whether the job asked for a GPU, and the proof. `--gres` leaves no variable without a device."""
    installed = sorted(on_node("/opt/aws/pcs/scheduler").glob("slurm-*/bin/scontrol"))
    scontrol = shutil.which("scontrol") or (str(installed[-1]) if installed else None)
    if scontrol is None or not job.isdecimal():
        return None, ""
    try:
        answer = subprocess.run(
            [scontrol, "show", "job", job],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=5,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None, ""
    request = _GPU_REQUEST.search(answer)
    return (True, request[0]) if request else (False, "")

"""Stages the deploy check's code: a plain copy, the same from a checkout and from a wheel."""

import os
from pathlib import Path

import pcs_preflight
import pcs_validator

HANDLER = "pcs_validator.handler.handler"
# Templates and typed props are read at synth; the Lambda is sent the result.
_LEFT_OUT = {"__pycache__", "cli", "record", "__main__.py", "template.py", "intrinsics.py", "overrides.py", "render.py"}
_SUFFIXES = (".py", ".csv", ".json", ".md")  # The data's README carries its credit and licence.


def stage_lambda_code(target: Path) -> None:
    """Copy `pcs_validator` and what it needs of `pcs_preflight` into the folder `target`."""
    for package in (pcs_preflight, pcs_validator):
        _copy_folder(package.__path__[0], target / package.__name__)


def _copy_folder(source: str, target: Path) -> None:
    # Modes are set, not copied: Lambda runs as another user, and umasks differ.
    target.mkdir(parents=True, exist_ok=True)
    target.chmod(0o755)
    for entry in list(os.scandir(source)):
        if entry.name in _LEFT_OUT or entry.name.startswith("."):
            continue
        if entry.is_dir():
            _copy_folder(entry.path, target / entry.name)
        elif entry.name.endswith(_SUFFIXES):
            copy = target / entry.name
            # A checkout on Windows may have changed the line ends.
            copy.write_bytes(Path(entry.path).read_bytes().replace(b"\r\n", b"\n"))
            copy.chmod(0o644)

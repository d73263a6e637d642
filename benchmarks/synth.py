"""What the library adds to a synth, as CPU ratios of fresh processes taken in turns."""

import os
import statistics
import subprocess
import sys
from collections.abc import Sequence

Row = tuple[str, str, str, bool | None]


def _medians(cases: Sequence[str], rounds: int, *, validator: bool) -> tuple[list[float], int]:
    """CPU seconds for each case, and the Lambdas of the last one. A first round warms the caches."""
    environment = {**os.environ, "CDK_VALIDATION": str(validator).lower()}
    seconds: dict[str, list[float]] = {case: [] for case in cases}
    for case in [*cases] * (rounds + 1):
        command = [sys.executable, "-m", "benchmarks.synth_once", case]
        cpu, functions = subprocess.run(command, env=environment, check=True, capture_output=True).stdout.split()
        seconds[case].append(float(cpu))
    return [statistics.median(runs[1:]) for runs in seconds.values()], int(functions)


def measure() -> list[Row]:
    rows: list[Row] = []
    for label, validator, target in (("the CDK's defaults", True, 1.15), ("its validator off", False, 1.5)):
        (raw, ours), _ = _medians(["l1", "library"], 7, validator=validator)
        measured = f"{ours / raw:.2f}x ({ours:.2f} s against {raw:.2f} s)"
        rows.append(
            (f"Synth of four groups against raw L1s, {label}", measured, f"at most {target}x", ours <= raw * target)
        )
    (none, ten, hundred), functions = _medians(["0", "10", "100"], 5, validator=False)
    growth = (hundred - none) / (ten - none)
    measured = f"{growth:.1f}x ({hundred - none:.2f} s against {ten - none:.2f} s), {functions} Lambda"
    rows.append(
        ("Time that 100 groups add, against 10", measured, "at most 10x, one Lambda", growth <= 10 and functions == 1)
    )
    return rows

"""How long `pcs-preflight check` takes beside cfn-lint, and how its time grows with the input."""

import copy
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from scripts.offline import go_offline

TEMPLATE = Path(__file__).parents[1] / "tests/cli/data/l1-baseline.template.json"
TOOLS = Path(sys.executable).parent
LEAST_SPEED_UP, MOST_GROWTH = 10, 12
SMALL, LARGE = 1_000, 10_000
# PCS limits the node groups of one cluster, so a large input is many clusters.
_CLUSTER_TYPES = ("AWS::PCS::Cluster", "AWS::PCS::ComputeNodeGroup", "AWS::EC2::LaunchTemplate")


def measure() -> list[tuple[str, str, str, bool | None]]:
    """Rows of work, measured, target, and whether it was met."""
    go_offline()
    check = [str(TOOLS / "pcs-preflight"), "check"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        lint = [str(TOOLS / "cfn-lint"), "--non-zero-exit-code", "error", "-r", "us-east-2", "-t"]
        ours, theirs = _side_by_side([*check, str(TEMPLATE)], [*lint, str(TEMPLATE)], 7, folder)
        inputs = [str(_many_groups(count, folder)) for count in (SMALL, LARGE)]
        small, large = _side_by_side([*check, inputs[0]], [*check, inputs[1]], 3, folder)
    return [
        (
            "`check` on a four-group template, beside cfn-lint",
            f"{ours * 1000:.0f} ms and {theirs * 1000:.0f} ms: {theirs / ours:.1f} times as fast",
            f"at least {LEAST_SPEED_UP} times",
            theirs / ours >= LEAST_SPEED_UP,
        ),
        (
            f"`check` on {LARGE:,} node groups, beside {SMALL:,}",
            f"{large:.2f} s and {small:.2f} s: {large / small:.1f} times as long",
            f"at most {MOST_GROWTH} times",
            large / small <= MOST_GROWTH,
        ),
    ]


def _side_by_side(first: list[str], second: list[str], runs: int, folder: Path) -> tuple[float, float]:
    """Median seconds of each. They take turns, after one run each that fills the bytecode cache."""
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def seconds(command: list[str]) -> float:
        start = time.perf_counter()
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    pairs = [(seconds(first), seconds(second)) for _ in range(runs + 1)][1:]
    return median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)


def _many_groups(count: int, folder: Path) -> Path:
    """Copies of the template's cluster. No two groups are equal, so no cache can stand in for a check."""
    template = json.loads(TEMPLATE.read_text())
    resources = template["Resources"]
    unit = {
        name: resources.pop(name) for name, item in list(resources.items()) if item["Type"] in _CLUSTER_TYPES
    }
    groups = [name for name, item in unit.items() if item["Type"] == "AWS::PCS::ComputeNodeGroup"]
    template["Resources"] = {name: item for name, item in resources.items() if "::PCS::" not in item["Type"]}
    del template["Outputs"]
    for number in range(count // len(groups)):
        varied = copy.deepcopy(unit)
        for name in groups:
            slurm = varied[name]["Properties"].setdefault("SlurmConfiguration", {})
            memory = {"ParameterName": "RealMemory", "ParameterValue": str(2000 + number)}
            slurm.setdefault("SlurmCustomSettings", []).append(memory)
        text = json.dumps(varied)
        for name in unit:
            text = text.replace(f'"{name}"', f'"{name}{number}"')
        template["Resources"] |= json.loads(text)
    path = folder / f"{count}.template.json"
    path.write_text(json.dumps(template, indent=1))
    return path


if __name__ == "__main__":
    for row in measure():
        print(*row, sep=" | ")

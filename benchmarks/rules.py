"""The rules on one node group, with the catalog loaded."""

import json
import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pcs_preflight import NodeGroup, check_node_group
from pcs_preflight.declaration import Setting
from pcs_preflight.hardware.mig import mig_models

from .synth import Row

CORPUS = Path(__file__).parents[1] / "tests/slurm/data/verdicts.jsonl"


def _recorded() -> Iterator[NodeGroup]:
    for case in map(json.loads, CORPUS.read_text().splitlines()):
        settings = tuple(Setting(*item) for item in case["settings"].items())
        yield NodeGroup("nodes", case["version"], (case["type"],), tuple(case["records"]), settings)


def _hard_mig_totals() -> Iterator[NodeGroup]:
    """Totals that nearly fill eight GPUs, where a search has the most to try."""
    rng = random.Random(0)
    for instance_type, key in (("p4d.24xlarge", "A100-40GB"), ("g7e.48xlarge", "RTX-PRO-6000")) * 1000:
        profiles = mig_models()[key].profiles
        chosen = rng.sample(profiles, rng.randint(1, len(profiles)))
        room, totals = profiles[0].memory_slices * rng.uniform(6.5, 8), Counter[str]()
        while room > 0:
            profile = rng.choice(chosen)
            totals[profile.name] += 1
            room -= profile.memory_slices
        gres = Setting("Gres", ",".join(f"gpu:{name}:{count}" for name, count in totals.items()))
        yield NodeGroup("nodes", "26.05", (instance_type,), ({"AutoDetect": "nvml"},), (gres,))


def _milliseconds(group: NodeGroup) -> float:
    """The least of three runs, which leaves out loading tables and collecting garbage."""
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        check_node_group(group)
        runs.append(time.perf_counter() - start)
    return min(runs) * 1000


def measure() -> list[Row]:
    recorded = list(map(_milliseconds, _recorded()))
    median, worst_mig = statistics.median(recorded), max(map(_milliseconds, _hard_mig_totals()))
    return [
        ("Rules on one recorded declaration", f"median {median:.2f} ms, worst {max(recorded):.2f} ms", "report", None),
        (
            "The worst of 2,000 hard MIG totals, against that median",
            f"{worst_mig / median:.0f}x ({worst_mig:.2f} ms)",
            "at most 50x",
            worst_mig <= 50 * median,
        ),
    ]

"""`make test-slurm`. SLURM_PREFIX, SLURM_SEED and SLURM_CASES choose the installation and the random cases."""

import json
import os
from collections import Counter

import pytest

from .agreement import agrees, findings_of, is_justified_error, verdict_of
from .harness.run import ROOT, run_cases
from .random_declarations import random_declarations
from .typed_forms import typed_forms

pytestmark = pytest.mark.slurm
PREFIX = os.environ.get("SLURM_PREFIX", ROOT / ".slurm/root")


@pytest.fixture(scope="module")
def version():
    if os.geteuid() != 0:
        pytest.exit("The Slurm harness makes namespaces and device files, which needs root.", 2)
    (control,) = run_cases([{"type": "g5.xlarge", "records": [], "settings": {"RealMemory": "99999"}}], PREFIX)
    assert control["outcome"] == "drained"  # The harness can tell a broken node from a healthy one.
    return control["version"]


def with_progress(cases):
    for done, result in enumerate(run_cases(cases, PREFIX), 1):
        if done % 200 == 0:
            print(f"{done} of {len(cases)}", flush=True)
        yield result


def test_every_typed_form_that_is_let_through_registers_healthy(version):
    forms = typed_forms(version)
    passed = [case for case in forms if verdict_of(findings_of(case)) != "error"]
    # Shares are what a controller without detection could not place, so they run that way too.
    shared = [
        case | {"controller_detects": False}
        for case in passed
        if len(case["records"]) > 1
        and "Flags" not in case["records"][1]
        and "AutoDetect" in case["records"][0]
        and "Sockets" not in case["settings"]
    ]
    results = list(with_progress(passed + shared))
    unhealthy = [result for result in results if result["outcome"] != "healthy"]
    types = len({case["type"] for case in forms})
    print(f"Slurm {version}: {len(forms)} forms on {types} types, {len(passed)} let through, {len(shared)} run twice")
    print(f"{len(unhealthy)} not healthy", *map(json.dumps, unhealthy), sep="\n")
    # A warning is the library saying that the node will lose something.
    assert unhealthy == [result for result in results if verdict_of(findings_of(result)) == "warning"]
    assert {result["outcome"] for result in unhealthy} <= {"degraded"}


def test_random_declarations_get_slurms_verdict(version):
    cases = random_declarations(os.environ.get("SLURM_SEED", "1"), int(os.environ.get("SLURM_CASES", "2000")))
    tally, disagreements = Counter(), []
    for result in with_progress(cases):
        findings = findings_of(result)
        outcome, verdict = result["outcome"], verdict_of(findings)
        tally[outcome, verdict] += 1
        is_excused = (outcome == "healthy" and is_justified_error(result, findings)) or (
            outcome == "degraded" and any(finding.rule == "hardware-unknown" for finding in findings)
        )
        if not agrees(outcome, verdict) and not is_excused:
            disagreements.append(result)
    print(
        f"Slurm {version}:",
        *(f"{outcome} / {verdict}: {n}" for (outcome, verdict), n in sorted(tally.items())),
        sep="\n  ",
    )
    print(*map(json.dumps, disagreements), sep="\n")
    assert disagreements == []

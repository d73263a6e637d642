import json
from pathlib import Path

import pytest

from pcs_preflight.record.evidence import read_evidence

from .fake_node import DETECT, GUIDE_LAYOUT, group

RELEASED = Path(__file__).parents[1] / "fixtures" / "release-1"


def released(name):
    return json.loads((RELEASED / name).read_text())


def observe(node):
    """Boot evidence and a note from a p4d with one partitioned GPU."""
    node.partition(f"0={GUIDE_LAYOUT}", *(f"{index}=whole" for index in range(1, 8)))
    gres = "gpu:3g.20gb:1,gpu:2g.10gb:1,gpu:1g.5gb:2,gpu:a100-sxm4:7"
    node.boot(group([DETECT], Gres=gres, Sockets="2", Parameters="numa_node_as_socket"))
    device = node.state["gpus"][0]["instances"][0]["uuid"]
    note = node.json_note(cpus="24-29", CUDA_VISIBLE_DEVICES=device, SLURMD_NODENAME="notebooks-1")
    return {"boot-evidence.json": node.evidence, "allocation-note.json": note}


def test_nodes_still_write_every_field_of_the_released_formats(make_node):
    for name, document in observe(make_node("p4d.24xlarge")).items():
        assert read_evidence(document).lines
        for key in released(name).keys() - {"taken_at", "lines"}:
            assert document[key] == released(name)[key], key


@pytest.mark.parametrize(
    ("name", "kind", "agrees", "words"),
    [
        ("boot-evidence.json", "boot", True, "The p4d.24xlarge has 48 cores"),
        ("allocation-note.json", "allocation", False, "CPUs 24-29 are remote"),
    ],
)
def test_reads_the_released_formats(name, kind, agrees, words):
    observation = read_evidence(released(name))
    assert observation[:4] == (kind, "notebooks", "notebooks-1", "0123456789ab")
    assert observation.agrees is agrees
    assert words in " ".join(observation.lines)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"kind": ["pcs-boot-evidence"]}, "neither boot evidence nor an allocation note"),
        ({"format_version": 2}, "Upgrade pcs-cdk"),
        ({"format_version": 0}, "No release wrote"),
        ({"format_version": True}, "`format_version` must be a whole number"),
        ({"agrees": "yes"}, "`agrees` must be true, false or null"),
        ({"lines": [1]}, "`lines` must be a list of sentences"),
        ({"node": None}, "`node` must be text"),
    ],
)
def test_refuses_a_damaged_file_with_the_cause(change, complaint):
    with pytest.raises(ValueError, match=complaint):
        read_evidence(released("boot-evidence.json") | change)


@pytest.mark.parametrize("document", [None, [], "text", {}, {"kind": "pcs-boot-evidence"}])
def test_refuses_other_json_with_the_fix(document):
    with pytest.raises(ValueError, match="pcs-allocation-note --json"):
        read_evidence(document)

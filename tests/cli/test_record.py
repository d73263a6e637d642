import json

import pytest

from .samples import REPOSITORY, baseline, request

BOOT = json.loads((REPOSITORY / "tests/fixtures/release-1/boot-evidence.json").read_text())


@pytest.fixture
def template(write):
    return write("t.json", baseline())


@pytest.fixture
def evidence(preflight, template):
    """Boot evidence of the template's hpc group."""
    record = preflight("record", template, "--format", "json").json["records"][1]
    return BOOT | {"node_group": "hpc", "node": "hpc-1", "override_version": record["override_version"]}


def test_each_group_that_overrides_gets_a_record(preflight, template):
    result = preflight("record", template)
    titles = [line for line in result.out.splitlines() if line.startswith("# ")]
    assert (result.status, titles) == (0, [f"# Change record: {name}" for name in ("mig", "hpc", "shard")])


def test_it_takes_what_check_takes(preflight):
    node = ("--instance-type", "g6e.12xlarge", "--slurm-version", "26.05", "--setting", "Gres=gpu:4")
    result = preflight("record", "-", *node, stdin=b"Name=gpu File=/dev/nvidia[0-3]")
    assert "`Name=gpu File=/dev/nvidia[0-3]`" in result.out and "--gres=gpu:1" in result.out


def test_a_stored_record_prints_the_same_and_takes_evidence_once(preflight, write, template, evidence):
    stored = preflight("record", template, "--format", "json")
    assert preflight("record", write("all.json", stored.out)).out == preflight("record", template).out

    added = ("--evidence", write("boot.json", json.dumps(evidence).encode("utf-16")))
    direct = preflight("record", template, *added)
    assert direct.out.count("Boot evidence from hpc-1") == 1
    write("seen.json", preflight("record", "all.json", *added, "--format", "json").out)
    assert preflight("record", "seen.json", *added) == direct
    assert preflight("record", write("one.json", stored.json["records"][1]), *added).out in direct.out


def test_evidence_of_no_record_is_reported_and_the_rest_is_kept(preflight, write, template, evidence):
    write("two.json", f"{json.dumps(evidence)}\n{json.dumps(BOOT)}\n")
    result = preflight("record", template, "--evidence", "two.json", write("other.json", {"a": 1}), "gone.json")
    assert result.status == 2
    assert "two.json:2: belongs to no record: it is from node group notebooks" in result.err
    assert "other.json:1: This is neither boot evidence" in result.err
    assert "gone.json: cannot be read" in result.err
    assert "Boot evidence from hpc-1" in result.out


def test_no_override_is_said_and_no_node_group_is_an_error(preflight, write):
    plain = preflight("record", write("plain.json", request([])))
    assert (plain.status, plain.out) == (0, "")
    assert "no node group overrides" in plain.err
    assert preflight("record", write("none.json", {"Resources": {}})).status == 2


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        ({"kind": "pcs-change-record", "format_version": 2}, "Upgrade pcs-cdk"),
        ({"kind": "pcs-change-record", "format_version": 1}, "damaged"),
        ({"kind": "pcs-change-records", "format_version": 2, "records": []}, "Upgrade pcs-cdk"),
        ({"kind": "pcs-change-records", "format_version": 1}, "lacks its list"),
    ],
)
def test_a_bad_stored_record_leaves_the_other_paths_printed(preflight, write, template, stored, words):
    result = preflight("record", write("stored.json", stored), template)
    assert result.status == 2
    assert words in result.err and "# Change record: hpc" in result.out

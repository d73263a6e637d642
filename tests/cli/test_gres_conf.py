import pytest

from .samples import request

NODE = ("--instance-type", "g6e.12xlarge", "--slurm-version", "26.05")
CLEAN = "Name=gpu Type=L40S File=/dev/nvidia[0-7]\nName=shard Count=32\n"
GRES = ("--setting", "Gres=gpu:L40S:8,shard:32")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "# GPUs\n\n  name=gpu\tTYPE=L40S   file=/dev/nvidia[0-7]  # all of them\n\nNAME=shard count=32",
        'Name = gpu Type="L40S" \\\n    File=/dev/nvidia[0-7]\nName=shard Count=32 \\',
        "\u200bName=gpu\u00a0Type=L40S File=/dev/nvidia[0-7]\r\nName=shard Count=32\r\n",
    ],
)
def test_lines_give_the_verdict_of_the_same_records_in_json(check, write, text):
    records = [{"Name": "gpu", "Type": "L40S", "File": "/dev/nvidia[0-7]"}, {"Name": "shard", "Count": "32"}]
    expected = check(write("r.json", request(records, Gres="gpu:L40S:8,shard:32")), *NODE[2:])
    result = check(write("pasted", text), *NODE, *GRES)
    assert result.status == 1
    assert [verdict[1:] for verdict in result.verdicts] == [verdict[1:] for verdict in expected.verdicts]


def test_a_finding_has_the_line_of_its_record(check, write):
    result = check(write("gres.conf", f"# one\n\n{CLEAN}"), *NODE, *GRES)
    assert result.findings("error")[0]["line"] == 3


def test_a_broken_line_is_named(check, write):
    result = check(write("gres.conf", f"{CLEAN}Name=scratch 300\n"), *NODE)
    assert result.status == 2
    assert "gres.conf:3: 300 is not Key=Value" in result.err


def test_settings_can_be_checked_without_a_file(check):
    node = ("--instance-type", "HPC7a.96xlarge", *NODE[2:], "--setting", "Parameters=l3cache_as_socket")
    assert check(*node, "--setting", "Sockets=24").status == 0
    assert check(*node, "--setting", "Sockets=12").status == 1


def test_without_a_type_nothing_is_passed(check, write):
    assert check(write("gres.conf", CLEAN), *NODE[2:], *GRES).findings("unknown")


def test_a_setting_that_reaches_nothing_is_refused(check, write):
    result = check(write("r.json", request()), *GRES)
    assert result.status == 2
    assert "--setting goes with gres.conf lines only" in result.err

"""The staged function against moto's EC2, when nothing goes wrong around it."""

import json
from pathlib import Path

import pytest

from pcs_preflight.declaration import Options, Waiver
from tests.emulator.images import IMAGE_IDS

from .deployed import payload

RELEASED = Path(__file__).parents[1] / "fixtures" / "release-1" / "deploy-check.json"


def test_accepts_a_true_declaration_with_four_ec2_calls(function, subnets):
    text = payload(subnet_ids=(subnets["a"], subnets["b"]), ami_id=IMAGE_IDS["x86_64"])
    reply = function.ask("Create", text)
    assert reply["Status"] == "SUCCESS", reply
    assert reply["Data"] == {"OverrideVersion": json.loads(text)["OverrideVersion"]}
    assert len(function.ec2.calls) == 4


def test_refuses_a_false_declaration_with_both_values_and_the_fix_unless_it_is_waived(function):
    reason = function.ask("Create", payload(gpus=8))["Reason"]
    assert reason.startswith("Node group Serving is wrong (1 finding). [error ")
    assert all(words in reason for words in ("8", "g6e.12xlarge has 4", "Fix: "))
    assert "deploy_check" not in reason

    rule = reason.partition("[error ")[2].partition("]")[0]
    waived = payload(gpus=8, options=Options(waivers=(Waiver(rule, "A test rig"),)))
    assert function.ask("Create", waived)["Status"] == "SUCCESS"
    assert "A test rig" in function.log


def test_refuses_a_zone_that_does_not_offer_the_type(function, subnets):
    replies = [
        function.ask("Create", payload("hpc7a.96xlarge", 0, settings={}, subnet_ids=(subnets[zone],))) for zone in "ab"
    ]
    assert "us-east-2a" in replies[0]["Reason"]
    assert replies[1]["Status"] == "SUCCESS"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"ami_id": IMAGE_IDS["arm64"]}, "arm64"),
        ({"instance_type": "g6e.13xlarge"}, "g6e.13xlarge"),
    ],
)
def test_refuses_what_the_account_contradicts(function, fields, words):
    reason = function.ask("Create", payload(**fields))["Reason"]
    assert "is wrong" in reason
    assert words in reason


@pytest.mark.parametrize("fields", [{"ami_id": "ami-0123456789abcdef0"}, {"subnet_ids": ("subnet-01234567",)}])
def test_what_ec2_does_not_find_is_logged_and_blocks_only_under_strict(function, fields):
    assert function.ask("Create", payload(**fields))["Status"] == "SUCCESS"
    assert "EC2 found no" in function.log
    reason = function.ask("Create", payload(**fields, options=Options(strict=True)))["Reason"]
    assert reason.startswith("Node group Serving is refused under strict=True")
    assert "EC2 found no" in reason


def test_the_released_properties_still_pass_and_keep_their_id(function):
    released = json.loads(RELEASED.read_text())
    reply = function.ask("Create", ResourceProperties=released["ResourceProperties"])
    assert reply["Status"] == "SUCCESS", reply
    assert (reply["PhysicalResourceId"], reply["Data"]) == (released["PhysicalResourceId"], released["Data"])

"""Small inputs that the tests vary."""

import json
from pathlib import Path

DATA = Path(__file__).with_name("data")
REPOSITORY = Path(__file__).parents[2]
FOUR_GPUS = {"Name": "gpu", "Type": "L40S", "File": "/dev/nvidia[0-3]"}
EIGHT_GPUS = {**FOUR_GPUS, "File": "/dev/nvidia[0-7]"}


def baseline():
    return json.loads((DATA / "l1-baseline.template.json").read_text())


def request(records=(FOUR_GPUS,), instance_type="g6e.12xlarge", name="serving", **settings):
    """What `aws pcs create-compute-node-group --cli-input-json` takes."""
    pairs = [{"parameterName": key, "parameterValue": value} for key, value in settings.items()]
    return {
        "clusterIdentifier": "research",
        "computeNodeGroupName": name,
        "instanceConfigs": [{"instanceType": instance_type}],
        "slurmConfiguration": {"gresCustomSettings": [*map(dict, records)], "slurmCustomSettings": pairs},
    }


def true_request(name="serving"):
    return request(name=name, Gres="gpu:L40S:4")


def false_request(name="serving"):
    return request([EIGHT_GPUS], name=name, Gres="gpu:L40S:8")


def line_of(text, words):
    return text[: text.index(words)].count("\n") + 1

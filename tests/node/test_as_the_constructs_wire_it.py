"""The actions in a synthesized template, run in order on the hardware that their group names."""

import hashlib

import aws_cdk as cdk
import pytest
from aws_cdk import aws_ec2 as ec2

from pcs_constructs import BootCheck, Cluster, Gpus, Gres, Intent, Topology

from .fake_node import BASH, GUIDE_LAYOUT, FakeNode

GROUPS = {
    "p4d.24xlarge": {"gpus": Gpus.mig(GUIDE_LAYOUT.split(","))},
    "p5.48xlarge": {"gpus": Gpus.mig_per_gpu([["3g.40gb", "1g.10gb+me", "1g.10gb"], *[None] * 7])},
    "hpc7a.96xlarge": {"topology": Topology.l3_cache()},
    "g6e.12xlarge": {"gpus": Gpus.shards(per_gpu=8), "custom_gres": [Gres.counter("scratch", 3000)]},
    "g6e.48xlarge": {"gpus": Gpus.whole(autodetect=False), "topology": Topology.l3_cache()},
    "g7e.48xlarge": {"gpus": Gpus.mps(), "topology": Topology.numa()},
    "g5.48xlarge": {"gpus": Gpus.whole(count=6)},
}


@pytest.fixture(scope="module")
def actions(tmp_path_factory):
    """By instance type: each action's script and arguments."""
    folder = tmp_path_factory.mktemp("cdk.out")
    app = cdk.App(outdir=str(folder), builtin_cloud_formation_validation=False)
    stack = cdk.Stack(app, "Nodes")
    cluster = Cluster(stack, "Cluster", vpc=ec2.Vpc(stack, "Vpc"), deploy_check=False)
    for name, props in GROUPS.items():
        types = [ec2.InstanceType(name)]
        shared = {"min_instances": 1, "intent": Intent("A test"), "boot_check": BootCheck.FAIL}
        cluster.add_node_group(name, instance_types=types, **shared, **props)
    resources = app.synth().get_stack_by_name("Nodes").template["Resources"].values()
    scripts = {hashlib.sha256(path.read_bytes()).hexdigest(): path for path in folder.glob("asset.*.sh")}
    return {
        group["InstanceConfigs"][0]["InstanceType"]: [
            (scripts[action["ScriptSource"]["Checksum"]], *action["Arguments"])
            for action in group["NodeLifecycleActions"]["Stages"]["NodeBootstrapped"]
        ]
        for group in (r["Properties"] for r in resources if r["Type"] == "AWS::PCS::ComputeNodeGroup")
    }


@pytest.mark.parametrize("instance_type", GROUPS)
def test_what_the_constructs_declare_agrees_on_the_node(actions, tmp_path, instance_type):
    node = FakeNode(tmp_path, instance_type)
    for action in actions[instance_type]:
        done = node.run(BASH, *action)
        assert done.returncode == 0, done.stdout + done.stderr
    assert node.evidence["agrees"] is True, node.evidence["lines"]


def test_it_fails_a_node_of_another_type(actions, tmp_path):
    (gate,) = actions["g6e.48xlarge"]
    assert FakeNode(tmp_path, "g6e.12xlarge").run(BASH, *gate).returncode == 1

"""One cluster, one node group and one queue. The type is a parameter, so only the Lambda can judge it."""

import json
import tempfile
from pathlib import Path

import aws_cdk as cdk
from aws_cdk import aws_ec2 as ec2

from pcs_constructs import Cluster, Gpus, Intent
from tests.emulator.chain import REGION, ROOT

FLAGS = json.loads((ROOT / "cdk.json").read_text())["context"]


def new_app(aws):
    """Other tests run the CDK's own validation, which takes seconds."""
    folder = tempfile.mkdtemp(dir=aws.folder)
    return cdk.App(outdir=folder, context=FLAGS, builtin_cloud_formation_validation=False)


def synthesize(aws, name, *, gpus=4, zone="b", **group_props):
    app = new_app(aws)
    stack = cdk.Stack(app, name, env=cdk.Environment(region=REGION))
    vpc = ec2.Vpc(stack, "Vpc", availability_zones=[f"{REGION}a", f"{REGION}b"], nat_gateways=1)
    cluster = Cluster(stack, "Cluster", name=f"{name}-cluster", vpc=vpc)
    group = cluster.add_node_group(
        "Nodes",
        name=f"{name}-nodes",
        instance_types=[ec2.InstanceType(cdk.CfnParameter(stack, "InstanceType").value_as_string)],
        architecture=ec2.InstanceArchitecture.X86_64,
        vpc_subnets=ec2.SubnetSelection(availability_zones=[REGION + zone]),
        gpus=Gpus.whole(count=gpus, type="L40S", autodetect=False) if gpus else None,
        intent=Intent("A test"),
        **group_props,
    )
    cluster.add_queue("Queue", node_groups=[group])
    return Path(app.synth().directory)


def deploy(aws, assembly, instance_type="g6e.12xlarge"):
    """Without a change set, which saves the CLI a wait. The demo takes the default way."""
    options = ["--require-approval=never", "--method=direct", f"--parameters=InstanceType={instance_type}"]
    return aws.cdk("deploy", "--app", assembly, *options)


def said(run):
    """The CLI's output without its line wrapping."""
    return " ".join(run.output.split())

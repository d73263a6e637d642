"""Synthesizes one app, and prints the CPU seconds that Python and Node took (Linux only).

python -m benchmarks.synth_once l1|library|NUMBER_OF_GROUPS
"""

import os
import sys
import tempfile
from pathlib import Path

import aws_cdk as cdk
from aws_cdk import aws_ec2 as ec2


def cpu_seconds(pid: int) -> float:
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    children = [
        int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
    ]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


def with_library(stack: cdk.Stack, groups: int | None) -> None:
    """The cluster of `l1_cluster.py`, or so many of its shard groups."""
    from pcs_constructs import Cluster, ClusterSize, Gpus, Intent, Topology

    cluster = Cluster(
        stack,
        "Research",
        vpc=ec2.Vpc(stack, "Vpc", availability_zones=["us-east-2b"]),
        size=ClusterSize.SMALL if groups is None else ClusterSize.MEDIUM,
        scale_down_idle_time=cdk.Duration.minutes(10),
        slurm_settings={"SelectTypeParameters": "CR_Core_Memory"},
    )
    why = Intent("A benchmark")
    made = [
        cluster.add_node_group(
            f"Shard{n}",
            instance_types=[ec2.InstanceType("g6e.12xlarge")],
            max_instances=4,
            gpus=Gpus.shards(8),
            intent=why,
        )
        for n in range(1 if groups is None else groups)
    ]
    if groups is None:
        cluster.add_login_nodes("Login", instance_types=[ec2.InstanceType("c6i.xlarge")])
        mig = Gpus.mig(["3g.20gb", "2g.10gb", "1g.5gb", "1g.5gb"])
        made += [
            cluster.add_node_group(
                "Mig", instance_types=[ec2.InstanceType("p4d.24xlarge")], min_instances=2, gpus=mig, intent=why
            ),
            cluster.add_node_group(
                "Hpc",
                instance_types=[ec2.InstanceType("hpc7a.96xlarge")],
                max_instances=16,
                efa=True,
                topology=Topology.l3_cache(),
                intent=why,
            ),
        ]
    for group in made:
        cluster.add_queue(f"{group.node.id}Queue", node_groups=[group])


def main(case: str) -> None:
    with tempfile.TemporaryDirectory() as outdir:
        app = cdk.App(outdir=outdir)
        stack = cdk.Stack(app, "Bench", env=cdk.Environment(region="us-east-2"))
        if case == "l1":
            from .l1_cluster import build

            build(stack)
        else:
            with_library(stack, None if case == "library" else int(case))
        app.synth()
        functions = Path(outdir, "Bench.template.json").read_text().count('"AWS::Lambda::Function"')
    print(cpu_seconds(os.getpid()), functions)


if __name__ == "__main__":
    main(sys.argv[1])

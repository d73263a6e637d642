"""Mistakes that synth and cfn-lint both let through, each seeded into a cluster of plain L1s."""

import pytest

from .samples import baseline

GPU = {"Name": "gpu", "Type": "l40s", "File": "/dev/nvidia[0-3]"}
SHARD = {"Name": "shard", "Count": "32"}
L3 = {"Sockets": "24", "Parameters": "l3cache_as_socket"}
MISTAKES = {
    "eight GPUs on four": (
        "shard",
        {"gres": [{**GPU, "File": "/dev/nvidia[0-7]"}, SHARD], "slurm": {"Gres": "gpu:l40s:8,shard:32"}},
    ),
    "wrong GPU type": (
        "shard",
        {
            "gres": [{**GPU, "Type": "a100", "AutoDetect": "nvml"}, SHARD],
            "slurm": {"Gres": "gpu:a100:4,shard:32"},
        },
    ),
    "twelve L3 sockets": ("hpc", {"slurm": {**L3, "Sockets": "12"}}),
    "impossible MIG layout": ("mig", {"mig": "4g.20gb,4g.20gb", "slurm": {"Gres": "gpu:4g.20gb:16"}}),
    "too much memory": ("hpc", {"slurm": {**L3, "RealMemory": "1048576"}}),
    "unknown attribute": (
        "shard",
        {"gres": [{"Name": "gpu", "Type": "l40s", "Files": "/dev/nvidia[0-3]"}, SHARD]},
    ),
    "80 GB profiles": ("mig", {"mig": "3g.40gb,3g.40gb", "slurm": {"Gres": "gpu:3g.40gb:16"}}),
    "MIG on L40S": ("mig", {"types": ["g6e.48xlarge"]}),
    "script and Gres drifted": ("mig", {"mig": "3g.20gb,3g.20gb"}),
    "cores out of range": ("shard", {"gres": [{**GPU, "Cores": "0-47"}, SHARD]}),
    "sockets do not divide": ("hpc", {"slurm": {**L3, "Sockets": "7"}}),
    "mixed GPU counts": ("shard", {"types": ["g6e.12xlarge", "g6e.16xlarge"]}),
    "no such type": ("hpc", {"types": ["hpc7a.69xlarge"]}),
    "four EFA cards on two": ("hpc", {"efa_cards": 4}),
    "unknown setting": ("hpc", {"slurm": {"Socket": "24"}}),
    "minimum above maximum": ("hpc", {"size": (8, 2)}),
    "AutoDetect on old Slurm": ("mig", {"version": "25.05"}),
}


def seeded(name, gres=None, slurm=None, types=None, mig=None, efa_cards=None, size=None, version=None):
    template = baseline()
    resources = template["Resources"]
    group = resources[f"{name}Nodes"]["Properties"]
    if gres:
        group["SlurmConfiguration"]["GresCustomSettings"] = gres
    if slurm:
        settings = [{"ParameterName": key, "ParameterValue": value} for key, value in slurm.items()]
        group["SlurmConfiguration"]["SlurmCustomSettings"] = settings
    if types:
        group["InstanceConfigs"] = [{"InstanceType": item} for item in types]
    if mig:
        group["NodeLifecycleActions"]["Stages"]["NodeBootstrapped"][0]["Arguments"] = [mig]
    if efa_cards:
        cards = resources[f"{name}Template"]["Properties"]["LaunchTemplateData"]["NetworkInterfaces"]
        cards += [{**cards[-1], "NetworkCardIndex": index} for index in range(len(cards), efa_cards)]
    if size:
        group["ScalingConfiguration"] = {"MinInstanceCount": size[0], "MaxInstanceCount": size[1]}
    if version:
        resources["Cluster"]["Properties"]["Scheduler"]["Version"] = version
    return template


def test_the_clean_template_has_no_error(check, write):
    result = check(write("clean.json", baseline()))
    assert (result.status, result.findings("error")) == (0, [])
    assert result.json["inputs"][0]["node_groups"] == ["login", "mig", "hpc", "shard"]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_each_mistake_is_an_error_in_its_own_group(check, write, mistake):
    name, change = MISTAKES[mistake]
    result = check(write("seeded.json", seeded(name, **change)))
    blamed = {finding["node_group"] for finding in result.findings("error")}
    assert result.status == 1
    assert name in blamed if "version" in change else blamed == {name}

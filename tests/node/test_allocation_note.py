import pytest

from .fake_node import DETECT, group


@pytest.fixture
def p4d(make_node):
    node = make_node("p4d.24xlarge")
    node.boot(group([DETECT], Gres="gpu:A100:8", Sockets="2", Parameters="numa_node_as_socket"))
    return node


def test_answers_the_four_questions(p4d):
    uuid = p4d.state["gpus"][5]["uuid"]
    assert p4d.note(cpus="24-29", CUDA_VISIBLE_DEVICES="5").stdout.splitlines() == [
        "Job 42.",
        f"GPU identity: NVIDIA A100-SXM4-40GB ({uuid}).",
        "CPU affinity: this process may run on CPUs 24-29, and its GPU is near CPUs 24-47: they agree.",
        "NUMA representation: a socket is one NUMA node; this process spans 1 of 2 NUMA nodes.",
        "Override version: 0123456789ab; at boot the node agreed with it.",
    ]


@pytest.mark.parametrize(
    ("cpus", "devices", "agrees"),
    [
        ("0-5", "0", True),
        ("0-5,48-53", "0", True),  # Offline siblings stay in the mask.
        ("0-5", "4", False),
        ("0-47", "0", False),
        ("0,24", "0,4", True),
        ("0-5", "0,4", False),
        ("0-5", "9", None),
        ("0-5", "GPU-a", None),  # A prefix that fits several GPUs.
        ("0-5", "GPU-a1", True),
    ],
)
def test_compares_the_jobs_cpus_with_its_gpus(p4d, cpus, devices, agrees):
    note = p4d.json_note(cpus=cpus, CUDA_VISIBLE_DEVICES=devices)
    assert (note["cpu_affinity"]["near_gpus"], note["agrees"]) == (agrees, agrees)


def test_follows_the_renumbering_under_constrained_devices(p4d):
    p4d.change(visible=[6])
    gpu = p4d.json_note(cpus="24-29", CUDA_VISIBLE_DEVICES="0")["gpus"][0]
    assert (gpu["uuid"], gpu["local_cpus"]) == (p4d.state["gpus"][6]["uuid"], "24-47")


def test_names_a_mig_device_with_its_suffix_without_root(make_node):
    node = make_node("g7e.2xlarge")
    node.partition("1g.24gb,1g.24gb+gfx")
    node.boot(group([DETECT], Gres="gpu:1g.24gb+gfx:1,gpu:1g.24gb:1"))
    node.change(unprivileged=True)
    parent = node.state["gpus"][0]
    for device in parent["instances"]:
        gpu = node.json_note(cpus="0", CUDA_VISIBLE_DEVICES=device["uuid"])["gpus"][0]
        assert (gpu["uuid"], gpu["parent_uuid"]) == (device["uuid"], parent["uuid"])
        assert gpu["mig_profile"] == device["name"]
    assert node.json_note(cpus="0", CUDA_VISIBLE_DEVICES="0")["gpus"][0]["uuid"] is None


def test_a_guest_that_hides_gpu_locality_is_unknown(make_node):
    node = make_node("g5.48xlarge")
    node.boot(group([DETECT], Gres="gpu:8"))
    note = node.json_note(cpus="0-3", CUDA_VISIBLE_DEVICES="7")
    assert (note["agrees"], note["gpus"][0]["model"]) == (None, "NVIDIA A10G")
    assert "sockets are not overridden" in note["lines"][-2]


def test_says_what_a_socket_means_for_a_job_without_gpus(make_node):
    node = make_node("hpc7a.96xlarge")
    node.boot(group(Sockets="24", Parameters="l3cache_as_socket"))
    note = node.json_note(cpus="8-23")
    assert note["granted_gpu_without_device"] is False
    assert note["numa_representation"] == {
        "socket_means": "L3 cache",
        "sockets": 24,
        "job_sockets": [1, 2],
        "numa_nodes": 2,
        "job_numa_nodes": [0],
    }


@pytest.mark.parametrize(
    "environment",
    [
        {"SLURM_JOB_GPUS": "0"},
        {"SLURM_GPUS_ON_NODE": "1", "CUDA_VISIBLE_DEVICES": ""},
        {"SLURM_GPUS_PER_NODE": "1g.5gb:1", "CUDA_VISIBLE_DEVICES": "NoDevFiles"},
    ],
)
def test_flags_a_granted_gpu_without_a_device_and_fails_only_on_request(p4d, environment):
    note = p4d.json_note(cpus="0", **environment)
    assert (note["granted_gpu_without_device"], note["agrees"]) == (True, False)
    assert p4d.note(**environment).returncode == 0
    assert p4d.note("--strict", **environment).returncode == 1


@pytest.mark.parametrize(
    ("scontrol", "flagged"),
    [
        ("echo '   TresPerNode=gres/gpu:1g.5gb:1'", True),
        ("echo '   TresPerNode=gres/scratch:5,gres/shard:2'", True),
        ("echo '   TresPerNode=gres/gpu:0'", False),
        ("echo '   Partition=gpu TresPerTask=cpu=4'", False),
        ("exit 1", None),
    ],
)
def test_asks_the_controller_when_the_environment_shows_no_grant(p4d, scontrol, flagged):
    p4d.add_command("scontrol", scontrol)
    assert p4d.json_note(cpus="0")["granted_gpu_without_device"] is flagged


def test_every_prolog_line_is_a_print(p4d):
    lines = p4d.note("--format=prolog", cpus="0", CUDA_VISIBLE_DEVICES="7\nexport A=b").stdout.splitlines()
    assert len(lines) == 5
    assert all(line.startswith("print ") for line in lines)


def test_the_jobs_own_python_settings_do_not_reach_it(p4d, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit(3)")
    p4d.add_command("python3", "exit 3")
    done = p4d.note(cpus="0", PYTHONPATH=str(tmp_path), PYTHONHOME="/nowhere")
    assert (done.returncode, done.stdout[:7]) == (0, "Job 42.")


@pytest.mark.parametrize("evidence", ["", "[]", '{"format_version": 2}', '{"format_version": 1}'])
def test_unreadable_boot_evidence_and_a_dead_driver_fail_no_job(p4d, evidence):
    p4d.write("/var/lib/pcs-cdk/boot-evidence.json", evidence)
    p4d.change(no_driver=True)
    done = p4d.note("--strict", cpus="0", CUDA_VISIBLE_DEVICES="0")
    assert done.returncode == 0
    assert "Override version: unknown" in done.stdout
    assert "GPU identity: unknown for device 0, because nvidia-smi exited with 9" in done.stdout


def test_a_mistyped_option_is_reported_and_fails_no_job(p4d):
    done = p4d.note("--fromat=json")
    assert done.returncode == 0
    assert "unrecognized arguments: --fromat" in done.stderr

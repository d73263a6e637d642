"""Plans shaped as Terraform 1.11 writes them, with the attribute names of the awscc provider."""

import pytest

from .samples import EIGHT_GPUS, FOUR_GPUS, false_request

CLUSTER, GROUP = "awscc_pcs_cluster", "awscc_pcs_compute_node_group"
CONSTANT = {"constant_value": {}}


def refers(*names):
    return {"references": list(names)}


def change(address, after, unknown):
    kind, name = address.partition("[")[0].split(".")[-2:]
    index = {"index": address.split('"')[1]} if "[" in address else {}
    details = {"actions": ["create" if after else "delete"], "after": after, "after_unknown": unknown}
    return {"address": address, "mode": "managed", "type": kind, "name": name, **index, "change": details}


def group_values(record=FOUR_GPUS, count=4):
    return {
        "name": "serving",
        "custom_launch_template": {},
        "instance_configs": [{"instance_type": "g6e.12xlarge"}],
        "slurm_configuration": {
            "gres_custom_settings": [record],
            "slurm_custom_settings": [{"parameter_name": "Gres", "parameter_value": f"gpu:L40S:{count}"}],
        },
    }


def plan(values, unknown=(), expressions=(), cards=1):
    """A cluster in the root module, and a group with its launch template in a child module."""
    cluster = {"name": "research", "size": "SMALL", "scheduler": {"type": "SLURM", "version": "26.05"}}
    late = {"cluster_id": True, "custom_launch_template": {"template_id": True, "version": True}}

    def template(key, count):
        cards = [{"network_card_index": i, "interface_type": "efa", "subnet_id": ""} for i in range(count)]
        values = {"network_interfaces": cards, "cpu_options": [], "vpc_security_group_ids": None}
        return change(f'module.nodes.aws_launch_template.this["{key}"]', values, {"id": True})

    written = {
        "cluster_id": refers("var.cluster"),
        "custom_launch_template": refers("aws_launch_template.this", "each.key"),
        **dict.fromkeys(values.keys() - late.keys(), CONSTANT),
        **dict(expressions),
    }
    module = {
        "expressions": {"cluster": refers(f"{CLUSTER}.main.cluster_id", f"{CLUSTER}.main")},
        "module": {"resources": [{"address": f"{GROUP}.this", "expressions": written}]},
    }
    root = {"resources": [{"address": f"{CLUSTER}.main", "expressions": dict.fromkeys(cluster, CONSTANT)}]}
    return {
        "format_version": "1.2",
        "terraform_version": "1.11.4",
        "resource_changes": [
            change(f"{CLUSTER}.main", cluster, {"cluster_id": True, "slurm_configuration": True}),
            template("other", 9),
            template("a", cards),
            change(f'module.nodes.{GROUP}.this["a"]', values, late | dict(unknown)),
            change(f"{GROUP}.removed", None, {}),
        ],
        "configuration": {"root_module": root | {"module_calls": {"nodes": module}}},
    }


def test_a_plan_gives_the_verdict_of_the_same_request(check, write):
    expected = check(write("r.json", false_request()), "--slurm-version", "26.05")
    result = check(write("plan.json", plan(group_values(EIGHT_GPUS, 8))))
    assert (result.status, result.verdicts) == (1, expected.verdicts)
    assert result.findings("error")[0]["resource"] == f'module.nodes.{GROUP}.this["a"]'
    assert result.json["inputs"][0]["node_groups"] == ["serving"]


def test_the_groups_own_launch_template_is_found(check, write):
    assert check(write("plan.json", plan(group_values()))).status == 0
    assert check(write("plan.json", plan(group_values(), cards=4))).status == 1


def test_an_attribute_that_was_left_out_is_absent_not_unknown(check, write):
    values = group_values()
    del values["slurm_configuration"]
    assert check(write("plan.json", plan(values, {"slurm_configuration": True}))).findings("unknown") == []


@pytest.mark.parametrize(
    ("expression", "severity"),
    [(CONSTANT, "error"), (refers("terraform_data.x.output"), "unknown"), (refers("local.x"), "unknown")],
)
def test_records_are_unknown_only_if_they_may_come_from_apply(check, write, expression, severity):
    values = group_values()
    del values["slurm_configuration"]["gres_custom_settings"]
    late = {"slurm_configuration": {"gres_custom_settings": True}}
    result = check(write("plan.json", plan(values, late, {"slurm_configuration": expression})))
    assert result.findings()[0]["severity"] == severity


def test_the_state_links_resources_by_their_ids(check, write):
    def resource(kind, values):
        return {"address": f"{kind}.this", "mode": "managed", "type": kind, "name": "this", "values": values}

    cluster = {"cluster_id": "pcs_1", "scheduler": {"version": "25.05"}}
    group = group_values(FOUR_GPUS | {"AutoDetect": "nvml"}) | {"cluster_id": "pcs_1"}
    root = {
        "resources": [resource(CLUSTER, cluster)],
        "child_modules": [{"resources": [resource(GROUP, group)]}],
    }
    result = check(write("state.json", {"terraform_version": "1.11.4", "values": {"root_module": root}}))
    assert any("25.05" in f["message"] for f in result.findings("error") if f["node_group"] == "serving")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('resource "awscc_pcs_cluster" "main" {\n  name = "a"\n}\n', "is Terraform code"),
        (b"PK\x03\x04\x14\x00", "terraform show -json"),
        ({"terraform_version": "1.11.4", "errored": True}, "a plan that failed"),
        ({"terraform_version": "1.11.4", "resource_changes": [3]}, "is not shaped as"),
        ({"terraform_version": "1.11.4", "version": 4, "resources": []}, "terraform show -json"),
    ],
)
def test_other_terraform_files_say_what_to_pass_instead(check, write, content, words):
    result = check(write("input", content))
    assert result.status == 2
    assert words in result.err

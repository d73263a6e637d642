"""The versioned JSON that a node group sends to the deploy check."""

import json
from typing import Any

from ..errors import DeclarationError
from .lifecycle import STAGES
from .node_group import LaunchTemplate, NodeGroup
from .options import options_document, read_options
from .values import Properties, Unresolved, whole_number

FORMAT_VERSION = 1
_UNRESOLVED = "Unresolved"


def payload_document(group: NodeGroup, override_version: str | None = None) -> dict[str, Any]:
    """Only hardware inputs travel, so that the check waits for nothing and reruns for nothing else."""
    scaling = {"MinInstanceCount": group.min_instances, "MaxInstanceCount": group.max_instances}
    seen_at_synth = all(whole_number(count) is not None for count in scaling.values())
    template = group.launch_template
    subnets = group.subnet_ids
    stages = {
        stage: [
            {
                "Name": action.name,
                "ScriptSource": {"ScriptLocation": str(action.location).rpartition("/")[2]},
                "Arguments": action.arguments,
                "ExecutionPolicy": action.execution_policy,
            }
            for action in group.mig_actions
            if action.stage == stage
        ]
        for stage in STAGES
    }
    document = {
        "FormatVersion": FORMAT_VERSION,
        "OverrideVersion": override_version or group.override_version,
        "NodeGroup": group.name,
        "SlurmVersion": group.slurm_version,
        # One string, because CloudFormation cannot put a list parameter into JSON text.
        "SubnetIds": ",".join(subnet for subnet in subnets if isinstance(subnet, str)),
        "NetworkInterfaces": template
        and [{"NetworkCardIndex": i.card, "InterfaceType": i.kind} for i in template.interfaces],
        "BlockDeviceMappings": template and [{"DeviceName": name} for name in template.device_names],
        "Properties": {
            "InstanceConfigs": [{"InstanceType": name} for name in group.instance_types],
            "AmiId": group.ami_id,
            "ScalingConfiguration": None if seen_at_synth else scaling,
            "SlurmConfiguration": {
                "GresCustomSettings": group.records,
                "SlurmCustomSettings": [
                    {"ParameterName": name, "ParameterValue": value} for name, value in group.settings
                ],
            },
            "NodeLifecycleActions": {"Stages": stages} if group.mig_actions else None,
            "InstanceHealthChecks": group.deep_health_checks
            and {"DeepHealthChecks": {"OnStart": {"Profile": group.deep_health_checks}}},
        },
        "Options": options_document(group.options._replace(intent=None, from_construct=False, deploy_check=False)),
    }
    return dict(_as_json(document))


def _as_json(value: Any) -> Any:
    if isinstance(value, Unresolved):
        return {_UNRESOLVED: True}
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items() if item is not None}
    return [_as_json(item) for item in value] if isinstance(value, list | tuple) else value


def _revive(value: dict[str, Any]) -> object:
    return Unresolved("a value that the check was not sent") if value == {_UNRESOLVED: True} else value


def read_payload(text: str) -> NodeGroup:
    try:
        payload = Properties(json.loads(text, object_hook=_revive))
    except (TypeError, ValueError, RecursionError) as error:
        raise DeclarationError(f"the payload is not JSON ({error}).") from None
    version = payload["FormatVersion"].text()
    if version != str(FORMAT_VERSION):
        raise DeclarationError(
            f"the payload has FormatVersion {version}, and this release reads {FORMAT_VERSION}. Upgrade pcs-cdk."
        )
    group = NodeGroup.from_properties(payload["Properties"].value, label=str(payload["NodeGroup"].required()))
    has_template = payload["NetworkInterfaces"].value is not None
    return group._replace(
        slurm_version=payload["SlurmVersion"].text(),
        subnet_ids=tuple(filter(None, str(payload["SubnetIds"].text() or "").split(","))),
        launch_template=LaunchTemplate.from_data(payload.value) if has_template else None,
        options=read_options(payload["Options"].value),
    )

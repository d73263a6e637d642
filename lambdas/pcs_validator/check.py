"""Asks EC2, and runs the rules on one payload."""

import os
from collections.abc import Iterable
from functools import cache
from typing import Any

import botocore.config
import botocore.exceptions
import botocore.session

from pcs_preflight import check_node_group
from pcs_preflight.declaration import DeclarationError
from pcs_preflight.declaration.payload import read_payload
from pcs_preflight.findings import Finding, Severity
from pcs_preflight.hardware.live import fetch_account_facts
from pcs_preflight.wording import plural, shown

from .outcome import ACCEPTED, Outcome, could_not_check, log

_DENIED = ("UnauthorizedOperation", "AccessDenied", "AccessDeniedException", "AuthFailure")


@cache
def _ec2() -> Any:
    # botocore alone starts faster than boto3. Five attempts pause for at most 15 seconds in all.
    retries = {"mode": "standard", "total_max_attempts": int(os.environ.get("AWS_MAX_ATTEMPTS", "5"))}
    config = botocore.config.Config(connect_timeout=3, read_timeout=10, retries=retries)
    return botocore.session.get_session().create_client("ec2", config=config)


def check_payload(payload: str) -> Outcome:
    try:
        group = read_payload(payload)
    except DeclarationError as error:
        return could_not_check(f"its payload cannot be read: {error}", "Synthesize again")
    try:
        account = fetch_account_facts(
            _ec2(),
            instance_types=_known(group.instance_types),
            subnet_ids=_known(group.subnet_ids),
            image_ids=_known([group.ami_id]),
        )
    except botocore.exceptions.ClientError as error:
        code = error.response.get("Error", {}).get("Code")
        fix = f"Allow ec2:{error.operation_name} for the check's role" if code in _DENIED else "Deploy again"
        return could_not_check(f"EC2 answered {error.operation_name} with {code}", fix)
    except (botocore.exceptions.BotoCoreError, RuntimeError) as error:
        return could_not_check(f"EC2 could not be asked ({error})", "Deploy again")

    findings = check_node_group(group, account)
    for finding in findings:
        log(node_group=group.name, finding=_sentence(finding), blocks=finding.blocks, waived=finding.waived)
    blocking = [finding for finding in findings if finding.blocks]
    if not blocking:
        return ACCEPTED
    verdict = "is wrong" if blocking[0].severity is Severity.ERROR else "is refused under strict=True"
    summary = f"Node group {shown(group.name)} {verdict} ({plural(len(blocking), 'finding')})."
    return Outcome(False, summary, tuple(map(_sentence, blocking)))


def _known(values: Iterable[object]) -> list[str]:
    return [value for value in values if isinstance(value, str) and value]


def _sentence(finding: Finding) -> str:
    return f"[{finding.severity} {finding.rule}] {finding.message} Fix: {finding.fix}"

"""A CDK validation plugin that runs the rules on the written templates, and writes the change records."""

import json
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import ClassVar
from weakref import WeakKeyDictionary

import aws_cdk as cdk
import jsii
from constructs import Construct, IConstruct, IValidation

from pcs_preflight import RULES, DeclarationError, Deployment, Finding, NodeGroup, Severity, check_deployment
from pcs_preflight.declaration import Place
from pcs_preflight.declaration.template import read_template
from pcs_preflight.record import change_records, render_markdown
from pcs_preflight.rules.engine import OVERRIDE_UNSEEN, settle

from .options import PLUGIN_NAME

RECORD_SUFFIX = ".pcs-record"
SeenWhole = Callable[[NodeGroup], bool]


@jsii.implements(cdk.IPolicyValidationPlugin)
class SynthGate:
    """One per app, so that a cluster's groups are checked together whichever stacks they are in."""

    _gates: ClassVar["WeakKeyDictionary[IConstruct, SynthGate]"] = WeakKeyDictionary()

    @classmethod
    def of(cls, scope: Construct) -> "SynthGate":
        root = scope.node.root
        if root not in cls._gates:
            gate = cls._gates[root] = cls(root)
            cdk.Validations.of(root).add_plugins(gate)
            root.node.add_validation(_OldRecords(gate._outdir))
        return cls._gates[root]

    def __init__(self, root: IConstruct) -> None:
        self._outdir = _outdir_of(root)
        self._watched: dict[cdk.CfnResource, SeenWhole | None] = {}

    # jsii sees only properties here, not class attributes.
    @property
    def name(self) -> str:
        return PLUGIN_NAME

    @property
    def version(self) -> str | None:
        return None

    @property
    def rule_ids(self) -> list[str]:
        return list(RULES)

    def watch(self, resource: cdk.CfnResource, is_seen_whole: SeenWhole | None = None) -> None:
        self._watched[resource] = is_seen_whole

    def watches(self, resource: cdk.CfnResource) -> bool:
        return resource in self._watched

    def validate(self, context: cdk.IPolicyValidationContext) -> cdk.PolicyValidationPluginReport:
        # The context leaves nested stacks out, so the templates are found through the resources.
        stacks = dict.fromkeys(resource.stack for resource in self._watched)
        sources = {stack: str(_outdir_of(stack) / stack.template_file) for stack in stacks}
        violations, parts = [], []
        for source in sources.values():
            try:
                template = json.loads(Path(source).read_bytes())
                parts.append(read_template(template, source, use_defaults=False))
            except DeclarationError as error:
                where = Place(source, str(error.path[1]) if len(error.path) > 1 else "")
                fix = "Give the property the shape that CloudFormation's reference shows."
                violations.append(_violation("malformed-properties", "fatal", str(error), fix, where))
        deployment = Deployment.joined(parts)
        by_place = {
            Place(sources[resource.stack], resource.stack.resolve(resource.logical_id)): resource
            for resource in self._watched
        }

        findings = check_deployment(deployment, today=date.today())
        for group in deployment.node_groups:
            is_seen_whole = self._watched[by_place[group.place]] if group.place in by_place else None
            if is_seen_whole and not is_seen_whole(group):
                findings += settle(group, [OVERRIDE_UNSEEN.found("The L1 has property overrides.")])
        # Raw L1s that nobody adopted count towards the cluster's totals, and are not judged themselves.
        reported = [f for f in findings if f.place in by_place and f.waived is None]
        is_readable = not violations
        violations += [_violation_of(finding, by_place[finding.place].node.path) for finding in reported]
        _write_records(deployment, set(by_place))
        success = is_readable and not any(finding.blocks for finding in reported)
        return cdk.PolicyValidationPluginReport(success=success, violations=violations)


def _outdir_of(scope: IConstruct) -> Path:
    stage = scope if isinstance(scope, cdk.Stage) else cdk.Stage.of(scope)
    assert stage is not None  # Every stack is under an App.
    return Path(stage.outdir).resolve()


def _violation_of(finding: Finding, construct_path: str) -> cdk.PolicyViolation:
    severity, message = str(finding.severity), f"{finding.subject}: {finding.message}"
    if finding.blocks and finding.severity is not Severity.ERROR:
        severity, message = "error", f"{message} (This {severity} blocks because of strict=True.)"
    return _violation(finding.rule, severity, message, finding.fix, finding.place, construct_path)


def _violation(
    rule: str, severity: str, message: str, fix: str, place: Place, construct_path: str | None = None
) -> cdk.PolicyViolation:
    resource = cdk.PolicyViolatingResource(
        locations=[],
        resource_logical_id=place.resource,
        template_path=place.source,
        construct_path=construct_path,
    )
    return cdk.PolicyViolation(
        rule_name=rule, severity=severity, description=message, fix=fix, violating_resources=[resource]
    )


def _write_records(deployment: Deployment, places: set[Place]) -> None:
    groups = [group for group in deployment.node_groups if group.overrides_discovery]
    for group, record in zip(groups, change_records(deployment), strict=True):
        if group.place in places:
            template = Path(group.place.source)
            stem = f"{template.name.removesuffix('.template.json')}.{group.place.resource}{RECORD_SUFFIX}"
            as_json = json.dumps(record, indent=2, ensure_ascii=False) + "\n"
            template.with_name(f"{stem}.json").write_bytes(as_json.encode())
            template.with_name(f"{stem}.md").write_bytes(render_markdown(record).encode())


@jsii.implements(IValidation)
class _OldRecords:
    """Removes the last synth's records first, because a plugin may add files to the assembly but not change any."""

    def __init__(self, outdir: Path) -> None:
        self._outdir = outdir

    def validate(self) -> list[str]:
        folders = [self._outdir]
        for folder in folders:
            folders += folder.glob("assembly-*/")
            for suffix in (".json", ".md"):
                for record in folder.glob(f"*{RECORD_SUFFIX}{suffix}"):
                    record.unlink()
        return []

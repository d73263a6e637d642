"""Runs the rules, and applies waivers and `strict`. Synth, the Lambda and the command line all call this."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from ..declaration.cluster import Cluster, Deployment, Queue
from ..declaration.node_group import NodeGroup
from ..declaration.values import Unresolved, release_of
from ..findings import RULES, Finding, Severity, rule
from ..hardware.facts import Hardware
from ..hardware.live import AccountFacts
from ..slurm.config import MODELLED_RELEASES, Declared, Release
from ..slurm.machine import Machine
from ..slurm.node import Node, boot, machines_of
from ..wording import did_you_mean, listed, shown
from . import (
    affinity,
    claims,
    cluster_wide,
    cpu_and_memory,
    instances,
    meaning,
    mig,
    records,
    registration,
    settings,
)
from .cluster_wide import Owner
from .common import HARDWARE_INFERRED, HARDWARE_UNKNOWN, UNRESOLVED, version_text

UNKNOWN_WAIVER = rule(
    "waiver-unknown-rule",
    Severity.WARNING,
    "A waiver names no rule",
    "It lets nothing through.",
    "Use the id that the finding shows.",
)
OVERRIDE_UNSEEN = rule(
    "override-checked-at-synth-only",
    Severity.INFO,
    "An adopted L1 has property overrides that the deploy check cannot read",
    "They were checked at synth, and the deploy check sees the group without them.",
    "Set the L1's own properties instead of calling add_property_override.",
)
_ORDER = {severity: rank for rank, severity in enumerate(Severity)}


class Assessment(NamedTuple):
    """A group's findings, and the nodes that the model booted to reach them."""

    findings: list[Finding]
    nodes: list[Node]


def check_node_group(group: NodeGroup, account: AccountFacts | None = None) -> list[Finding]:
    """One group's findings, worst first."""
    return settle(group, assess(group, account).findings)


def check_deployment(
    deployment: Deployment, account: AccountFacts | None = None, *, today: date | None = None
) -> list[Finding]:
    """All findings, resource by resource and worst first. Only with `today` are review dates looked at."""
    found: dict[int, list[Finding]] = defaultdict(list)
    nodes: dict[int, list[Node]] = {}
    groups: dict[str, list[NodeGroup]] = defaultdict(list)
    queues: dict[str, list[Queue]] = defaultdict(list)
    for group in deployment.node_groups:
        found[id(group)], nodes[id(group)] = assess(group, account, today)
        groups[group.cluster or f"alone {id(group)}"].append(group)
    for queue in deployment.queues:
        found[id(queue)] += settings.check_queue(queue)
        queues[queue.cluster or f"alone {id(queue)}"].append(queue)
    for cluster in deployment.clusters:
        found[id(cluster)] += settings.check_cluster(cluster)

    clusters = {cluster.key: cluster for cluster in deployment.clusters}
    owned = list(cluster_wide.check_clusters(deployment.clusters))
    for key in {**groups, **queues}:
        owned += cluster_wide.check_members(clusters.get(key), groups[key], queues[key])
        owned += meaning.check_meanings(groups[key], queues[key], nodes)
    for owner, finding in owned:
        found[id(owner)].append(finding)

    owners: list[Owner] = [*deployment.clusters, *deployment.node_groups, *deployment.queues]
    told: set[tuple[str, str]] = set()
    for owner in owners:
        # Groups inherit their cluster's waivers, and one slip should be told once.
        for waiver in owner.options.waivers:
            key_of_waiver = owner.key if isinstance(owner, Cluster) else owner.cluster, waiver.rule
            if waiver.rule not in RULES and key_of_waiver not in told:
                told.add(key_of_waiver)
                fix = did_you_mean(waiver.rule, RULES) + UNKNOWN_WAIVER.fix
                found[id(owner)].append(UNKNOWN_WAIVER.found(f"There is no rule {shown(waiver.rule)}.", fix))
    return [finding for owner in owners for finding in settle(owner, found[id(owner)])]


def settle(owner: Owner, findings: Iterable[Finding]) -> list[Finding]:
    """Names the owner on each finding, and decides whether it blocks."""
    reasons = {waiver.rule: waiver.reason for waiver in owner.options.waivers}
    kind = "node group" if isinstance(owner, NodeGroup) else "queue" if isinstance(owner, Queue) else "cluster"
    settled = []
    for finding in dict.fromkeys(findings):
        is_doubt = finding.severity is not Severity.INFO and not finding.deferred
        blocks = finding.severity is Severity.ERROR or (owner.options.strict and is_doubt)
        settled.append(
            finding._replace(
                node_group=owner.name if isinstance(owner, NodeGroup) else None,
                subject=f"{kind} {owner.name}",
                place=owner.place,
                waived=reasons.get(finding.rule),
                blocks=blocks and finding.rule not in reasons,
            )
        )
    return sorted(settled, key=lambda finding: (not finding.blocks, _ORDER[finding.severity]))


def assess(group: NodeGroup, account: AccountFacts | None = None, today: date | None = None) -> Assessment:
    common = [*_check_unresolved(group), *meaning.check_intent(group, today)]
    if release := release_of(group.slurm_version):
        findings, nodes = _assess_on(group, release, account)
        if settings.is_newer_than_modelled(release) and group.overrides_discovery:
            message = f"Slurm {version_text(release)} was checked as if it were {version_text(MODELLED_RELEASES[-1])}."
            common.append(settings.VERSION_UNKNOWN.found(message))
        return Assessment(findings + common, nodes)

    # Without a version, report only what holds for every modelled one.
    older, newer = (_assess_on(group, release, account) for release in MODELLED_RELEASES)
    shared = {finding.rule for finding in older.findings} & {finding.rule for finding in newer.findings}
    findings = [finding for finding in newer.findings if finding.rule in shared]
    for release, assessment in zip(MODELLED_RELEASES, (older, newer), strict=True):
        for finding in assessment.findings:
            if finding.rule not in shared:
                applies = f"On {version_text(release)}, {finding.rule} applies"
                message = f"The Slurm version is not known. {applies}: {finding.message}"
                doubt = Finding(settings.VERSION_UNKNOWN.id, Severity.UNKNOWN, message, finding.fix, finding.about)
                is_token = isinstance(group.slurm_version, Unresolved)
                findings.append(doubt._replace(deferred=is_token and group.options.deploy_check))
    return Assessment(findings + common, newer.nodes)


def _assess_on(group: NodeGroup, release: Release, account: AccountFacts | None) -> Assessment:
    declared = Declared.parse(group, release)
    machines = machines_of(group, account)
    known = [machine for machine in machines.values() if machine]
    peers = [machine or Machine(Hardware(name)) for name, machine in machines.items()]
    causes = list(records.check_records(declared))
    findings = [
        *instances.check_instance_types(group, machines, account),
        *settings.check_group_settings(group, release),
        *(finding for _, finding in causes),
        *cpu_and_memory.check_node_settings(declared),
        *instances.check_launch_template(group),
        *meaning.check_custom_names(declared),
        *(instances.check_account(group, known, account) if account else ()),
    ]
    # Types that cannot share a group would each contradict the one declaration.
    if any(finding.rule == instances.TYPES_DIFFER.id for finding in findings):
        known = known[:1]
    nodes = [boot(declared, machine, peers) for machine in known]
    for node in nodes:
        findings += _check_node(node, causes)
    return Assessment(findings, nodes)


def _check_node(node: Node, group_causes: list[records.Cause]) -> list[Finding]:
    machine = node.machine
    causes = list(claims.check_claims(node))
    causes += [("gpu", finding) for finding in mig.check_mig(node)]
    explained = {name for name, finding in group_causes + causes if finding.severity is Severity.ERROR}
    findings = [finding for _, finding in causes]
    findings += registration.check_registration(node, explained)
    findings += affinity.check_affinity(node, explained)
    findings += cpu_and_memory.check_sockets(node)
    findings += cpu_and_memory.check_reserved_cpus(node)
    findings += cpu_and_memory.check_memory(node)
    findings += instances.check_equipment(node.declared.group, machine)
    if node.declared.method and node.resources is None and node.declared.is_readable:
        machine.need_nvidia_gpus()
        if machine.has_other_accelerators and not node.partitioning.is_wanted:
            message = f"What AutoDetect={node.declared.method} finds on {machine.name} is not known."
            findings.append(
                HARDWARE_UNKNOWN.found(message, "Look with `slurmd -G` on such a node, then waive this rule.")
            )
    has_doubt = any(finding.rule == HARDWARE_INFERRED.id for finding in findings)
    return findings + list(instances.check_facts_needed(machine, has_doubt))


def _check_unresolved(group: NodeGroup) -> Iterator[Finding]:
    values = {
        "the instance type": group.instance_types,
        "the Slurm version": [group.slurm_version],
        "a GRES record": [value for record in group.records for value in record.values()],
        "the instance counts": [group.min_instances, group.max_instances],
        "the MIG layout": [argument for action in group.mig_actions for argument in action.arguments],
        "a setting's name": [name for name, _ in group.settings],
        **{name: [value] for name, value in group.settings if isinstance(name, str)},
    }
    unresolved = {what: value for what, items in values.items() for value in items if isinstance(value, Unresolved)}
    if unresolved:
        message = "Unresolved: " + listed(f"{what} ({shown(v.expression)})" for what, v in unresolved.items()) + "."
        fix = "The deploy check will see the values." if group.options.deploy_check else None
        yield UNRESOLVED.found(message, fix)._replace(deferred=group.options.deploy_check)

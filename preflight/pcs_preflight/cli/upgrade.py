"""What another Slurm version would change: the same declarations, judged twice."""

import re
from typing import NamedTuple

from .. import check_deployment
from ..declaration import Deployment, NodeGroup, Place
from ..findings import Finding
from ..hardware.live import AccountFacts
from ..slurm import describe_nodes
from .node_views import view_in_words


class Change(NamedTuple):
    node_group: str
    instance_type: str
    what: str
    before: str
    after: str


class Upgrade(NamedTuple):
    from_version: str
    to_version: str
    changes: dict[Place, list[Change]]
    found_today: frozenset[tuple[Place, str, str]]
    cleared: list[Finding]

    def is_new(self, finding: Finding) -> bool:
        return _identity(finding) not in self.found_today


def _identity(finding: Finding) -> tuple[Place, str, str]:
    """The message counts, apart from versions: one fault may misplace jobs today and drain nodes then."""
    return finding.place, finding.rule, re.sub(r"\b[0-9]{2}\.[0-9]{2}\b", "", finding.message)


def compare_versions(running: Deployment, upgraded: Deployment, account: AccountFacts | None) -> Upgrade:
    today = check_deployment(running, account)
    found_then = {(finding.place, finding.rule) for finding in check_deployment(upgraded, account)}
    pairs = zip(running.node_groups, upgraded.node_groups, strict=True)
    return Upgrade(
        str(running.clusters[0].slurm_version),
        str(upgraded.clusters[0].slurm_version),
        {a.place: _changes(a, b, account) for a, b in pairs},
        frozenset(map(_identity, today)),
        [finding for finding in today if (finding.place, finding.rule) not in found_then],
    )


def _changes(before: NodeGroup, after: NodeGroup, account: AccountFacts | None) -> list[Change]:
    earlier = {view.instance_type: view_in_words(view) for view in describe_nodes(before, account)}
    return [
        Change(after.name, view.instance_type, what, earlier[view.instance_type][what], value)
        for view in describe_nodes(after, account)
        for what, value in view_in_words(view).items()
        if view.instance_type in earlier and value != earlier[view.instance_type][what]
    ]

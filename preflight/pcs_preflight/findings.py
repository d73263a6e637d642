"""Rules, and what they find."""

from enum import StrEnum
from typing import NamedTuple

from .declaration.values import Place


class Severity(StrEnum):
    """From worst to mildest."""

    ERROR = "error"
    WARNING = "warning"
    UNKNOWN = "unknown"
    INFO = "info"


class Finding(NamedTuple):
    """`node_group` is `None` for a finding about a cluster or queue, which `subject` then names.

    `about` names the part at fault, for pointing at a line: a setting (`Gres`), a record by its position
    (`GresCustomSettings/0`) or a property (`InstanceConfigs`).
    """

    rule: str
    severity: Severity
    message: str
    fix: str
    about: str = ""
    node_group: str | None = None
    subject: str = ""
    place: Place = Place()
    # The waiver's reason, if one lets this finding through.
    waived: str | None = None
    # An unknown that the deployment itself will settle, so that `strict` lets it pass.
    deferred: bool = False
    blocks: bool = False


class Rule(NamedTuple):
    """`id` is public: waivers name it. `effect` says what happens if nobody acts, and `fix` what to do."""

    id: str
    severity: Severity
    summary: str
    effect: str
    fix: str

    def found(self, message: str, fix: str | None = None, about: str = "") -> Finding:
        """A finding whose message states the fault, and then the rule's effect."""
        return Finding(self.id, self.severity, f"{message} {self.effect}", fix or self.fix, about)


RULES: dict[str, Rule] = {}


def rule(rule_id: str, severity: Severity, summary: str, effect: str, fix: str) -> Rule:
    """Define a rule and list it in `RULES`."""
    assert rule_id not in RULES, rule_id
    RULES[rule_id] = Rule(rule_id, severity, summary, effect, fix)
    return RULES[rule_id]

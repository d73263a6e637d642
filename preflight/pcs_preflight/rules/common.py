"""Rules that several checks report."""

from ..declaration.records import Record
from ..findings import Finding, Severity, rule
from ..slurm.config import Release

SETTING_SYNTAX = rule(
    "setting-syntax",
    Severity.ERROR,
    "A setting's value breaks Slurm's grammar",
    "PCS refuses it, or Slurm exits or drops it.",
    "Correct the value.",
)
VALUE_IGNORED = rule(
    "value-ignored",
    Severity.WARNING,
    "Slurm accepts a value, but ignores or misreads it",
    "Slurm ignores or misreads it.",
    "Correct the value, or drop it.",
)
TOO_OLD = rule(
    "slurm-version-too-old",
    Severity.ERROR,
    "A feature needs a newer Slurm version",
    "PCS refuses it.",
    "Upgrade the cluster's Slurm version, or drop the feature.",
)
UNRESOLVED = rule(
    "unresolved-value",
    Severity.UNKNOWN,
    "A value is known only at deployment",
    "What depends on it was not checked here.",
    "Give the value now, or leave it to the deploy check.",
)
HARDWARE_UNKNOWN = rule(
    "hardware-unknown",
    Severity.UNKNOWN,
    "A fact that the check needs is missing",
    "What depends on it was not checked.",
    "Run `pcs-preflight capture` on such a node, and pass the file as hardware= or --hardware.",
)
HARDWARE_INFERRED = rule(
    "hardware-inferred",
    Severity.UNKNOWN,
    "A fact that the check needs is only inferred",
    "An inferred fact neither passes nor rejects a declaration.",
    HARDWARE_UNKNOWN.fix,
)


def about_record(record: Record | None) -> str:
    return f"GresCustomSettings/{record.position}" if record and record.position >= 0 else "Gres"


def version_text(release: Release) -> str:
    return f"{release[0]}.{release[1]:02}"


def too_old(feature: str, since: Release, release: Release, about: str = "") -> Finding:
    message = f"{feature} needs Slurm {version_text(since)}, and the cluster has {version_text(release)}."
    return TOO_OLD.found(message, about=about)


def doubtful(finding: Finding, fact: str) -> Finding:
    """What would have been an error, had the fact behind it been more than inferred."""
    message = f"Probably wrong, going by an inferred {fact}: {finding.message}"
    return HARDWARE_INFERRED.found(message, f"{finding.fix} Or: {HARDWARE_INFERRED.fix}", finding.about)

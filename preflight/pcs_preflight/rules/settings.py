"""Rules on one resource's name, Slurm version and custom settings."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ..declaration.cluster import Cluster, Queue
from ..declaration.grammar import GrammarError, require_one_word
from ..declaration.node_group import NodeGroup
from ..declaration.values import Setting, Value, find_setting, release_of, whole_number
from ..findings import Finding, Severity, rule
from ..slurm.config import MODELLED_RELEASES, Release
from ..wording import did_you_mean, listed, shown
from .allow_lists import ALLOWED, ALLOWED_WORDS, CLUSTER_SIZES, NEEDS_RELEASE
from .common import SETTING_SYNTAX, too_old, version_text

UNKNOWN_SETTING = rule(
    "unknown-setting",
    Severity.ERROR,
    "A setting is not on PCS's list for that resource",
    "PCS refuses it.",
    "If PCS has added it since this release, waive this rule.",
)
SETTING_REFUSED = rule(
    "setting-value-refused",
    Severity.ERROR,
    "A value, or a combination of values, is outside what PCS documents",
    "PCS refuses it.",
    "Correct it. If PCS has allowed it since this release, waive this rule.",
)
DUPLICATE_SETTING = rule(
    "duplicate-setting",
    Severity.WARNING,
    "A setting is given twice",
    "What PCS does with that is not documented; the last value was checked.",
    "Give it once.",
)
VERSION_UNKNOWN = rule(
    "slurm-version-unknown",
    Severity.UNKNOWN,
    "The Slurm version is not given, or is newer than this release",
    "Rules that depend on the version may be wrong for it.",
    "Give the version (--slurm-version), or upgrade pcs-cdk.",
)
VERSION_RETIRED = rule(
    "slurm-version-retired",
    Severity.WARNING,
    "The Slurm version has reached its end of life in PCS",
    "A running cluster keeps it for a while, but none can be created with it or updated to it.",
    "Use 26.05.",
)
NAME_INVALID = rule(
    "name-invalid",
    Severity.ERROR,
    "A name breaks PCS's pattern",
    "PCS refuses it.",
    "Start with a letter, and use only letters, digits and hyphens.",
)
SCALING_RANGE = rule(
    "scaling-range",
    Severity.ERROR,
    "The instance counts are negative, or the minimum is above the maximum",
    "PCS refuses the node group.",
    "Give whole numbers with 0 <= min_instances <= max_instances.",
)
NEEDS_ACCOUNTING = rule(
    "setting-needs-accounting",
    Severity.WARNING,
    "A setting is about accounting, which is off",
    "PCS refuses some such settings, and does not say which.",
    "Turn accounting on, or drop the setting.",
)


def is_newer_than_modelled(release: Release | None) -> bool:
    return release is not None and release > MODELLED_RELEASES[-1]


def words_of(value: Value | None) -> list[str]:
    """The comma-separated words of a value in lower case, each without its `=argument`."""
    return [word.partition("=")[0] for word in value.lower().split(",")] if isinstance(value, str) else []


def check_settings(scope: str, settings: Iterable[Setting], release: Release | None) -> Iterator[Finding]:
    """On a version newer than this release, what is not on the lists is unknown instead of refused."""
    named = [(name, value) for name, value in settings if isinstance(name, str)]
    for finding in _check_against_lists(scope, named, release):
        if is_newer_than_modelled(release) and finding.rule in (UNKNOWN_SETTING.id, SETTING_REFUSED.id):
            fact = finding.message.removesuffix(UNKNOWN_SETTING.effect)
            finding = VERSION_UNKNOWN.found(f"{fact}This version may allow it.", finding.fix, finding.about)
        yield finding
    for name, count in Counter(name for name, _ in named).items():
        if count > 1:
            yield DUPLICATE_SETTING.found(f"{shown(name)} is given {count} times.", about=name)


def _check_against_lists(scope: str, named: list[tuple[str, Value]], release: Release | None) -> Iterator[Finding]:
    for name, value in named:
        if name not in ALLOWED[scope]:
            homes = [other for other, names in ALLOWED.items() if name in names]
            advice = f"It is a {homes[0]} setting. " if homes else did_you_mean(name, ALLOWED[scope])
            choices = f"The list is {listed(ALLOWED[scope], 20)}. " if not advice and scope != "cluster" else ""
            message = f"{shown(name)} is not a {scope} setting that PCS allows."
            yield UNKNOWN_SETTING.found(message, advice + choices + UNKNOWN_SETTING.fix, name)
            continue
        if not isinstance(value, str):
            continue
        try:
            # The values of these stand on one line with others. The rest have their own grammar checks.
            if scope == "queue" or name in ("Features", "Parameters", "CpuSpecList"):
                require_one_word(value.strip('"') if scope == "queue" else value)
            elif scope != "node group" and not value.isprintable():
                raise GrammarError("holds a line break or a control character")
        except GrammarError as error:
            yield SETTING_SYNTAX.found(f"{name}={shown(value)} {error}.", about=name)
        words, allowed = words_of(value), ALLOWED_WORDS.get((scope, name))
        if allowed and not set(words) <= {word.lower() for word in allowed}:
            yield SETTING_REFUSED.found(f"{name}={shown(value)} is not among {listed(allowed)}.", about=name)
        for (its_scope, its_name, word), since in NEEDS_RELEASE.items():
            is_used = (its_scope, its_name) == (scope, name) and (not word or word.lower() in words)
            if is_used and release and release < since:
                yield too_old(f"{name}={word}" if word else name, since, release, name)


def check_name(kind: str, name: Value | None) -> Iterator[Finding]:
    longest = 40 if kind == "cluster" else 25
    if isinstance(name, str) and not re.fullmatch(rf"[A-Za-z][A-Za-z0-9-]{{2,{longest - 1}}}", name):
        fix = f"Give a name of 3 to {longest} letters, digits and hyphens that starts with a letter."
        yield NAME_INVALID.found(f"'{shown(name)}' is not a valid {kind} name.", fix, "Name")


def check_group_settings(group: NodeGroup, release: Release) -> Iterator[Finding]:
    yield from check_name("node group", group.pcs_name)
    yield from check_settings("node group", group.settings, release)
    counts = [count for count in (group.min_instances, group.max_instances) if isinstance(count, str)]
    numbers = [number for count in counts if (number := whole_number(count)) is not None and number >= 0]
    if len(numbers) < len(counts) or numbers != sorted(numbers):
        message = f"The minimum instance count is {group.min_instances}, and the maximum {group.max_instances}."
        yield SCALING_RANGE.found(shown(message), about="ScalingConfiguration")
    if group.scale_down_idle_time is not None and release < (25, 11):
        yield too_old("A node group's scale-down time", (25, 11), release, "ScaleDownIdleTimeInSeconds")
    if {group.health_monitoring, group.deep_health_checks} - {None, "NONE"} and release < (26, 5):
        yield too_old("Instance health checking", (26, 5), release, "InstanceHealthChecks")


def check_queue(queue: Queue) -> Iterator[Finding]:
    yield from check_name("queue", queue.pcs_name)
    yield from check_settings("queue", queue.settings, release_of(queue.slurm_version))
    if not queue.node_groups:
        message = "The queue has no node group."
        yield SETTING_REFUSED.found(message, "Give it at least one.", "ComputeNodeGroupConfigurations")


def check_cluster(cluster: Cluster) -> Iterator[Finding]:
    release = release_of(cluster.slurm_version)
    yield from check_name("cluster", cluster.pcs_name)
    yield from check_settings("cluster", cluster.settings, release)
    yield from check_settings("slurmdbd", cluster.slurmdbd_settings, release)
    yield from check_settings("cgroup", cluster.cgroup_settings, release)
    yield from _check_combinations(cluster, release)
    if len(cluster.subnet_ids) > 1:
        message = f"The cluster has {len(cluster.subnet_ids)} subnets, and takes exactly one."
        yield SETTING_REFUSED.found(message, "Keep one. Node groups may use others.", "Networking")
    if cluster.accounting in (None, "NONE"):
        names = [n for n, _ in cluster.settings if str(n).startswith("Accounting")]
        if names := names + [name for name, _ in cluster.slurmdbd_settings]:
            yield NEEDS_ACCOUNTING.found(f"The cluster sets {listed(names)} without accounting.", about=str(names[0]))
    if release is None:
        return
    if release < MODELLED_RELEASES[0]:
        yield VERSION_RETIRED.found(f"The cluster has Slurm {version_text(release)}.", about="Scheduler")
    for feature, is_used, since in (
        ("Accounting", cluster.accounting == "STANDARD", (24, 11)),
        ("The REST API", cluster.rest_api == "STANDARD", (25, 5)),
        ("A job submit plugin", cluster.job_submit_plugins > 0, (25, 11)),
    ):
        if is_used and release < since:
            yield too_old(feature, since, release, "SlurmConfiguration")


def _check_combinations(cluster: Cluster, release: Release | None) -> Iterator[Finding]:
    def value(name: str) -> Value | None:
        return find_setting(cluster.settings, name)

    def lacks(name: str, word: str) -> bool:
        return isinstance(value(name), str | None) and word not in words_of(value(name))

    jobs = CLUSTER_SIZES.get(str(cluster.size), (0, 0))[1]
    array, age = whole_number(value("MaxArraySize")), whole_number(value("MinJobAge"))
    states = words_of(value("HealthCheckNodeState"))
    faults = {
        "MaxArraySize": bool(jobs and array and array > jobs)
        and f"is above the {jobs} jobs of a {cluster.size} cluster",
        "MinJobAge": age is not None and age < 5 and "is below 5",
        "HealthCheckNodeState": "reboot_only" in states and len(states) > 1 and "has REBOOT_ONLY beside other states",
        "MetricsType": isinstance(value("MetricsType"), str)
        and (lacks("CommunicationParameters", "enable_http") or isinstance(value("PrivateData"), str))
        and "needs enable_http in CommunicationParameters, and no PrivateData",
        "PrologFlags": "enable_stepmgr" in words_of(value("SlurmctldParameters"))
        and value("PrologFlags") is not None
        and lacks("PrologFlags", "contain")
        and "must include Contain when enable_stepmgr is set",
        "SchedulerParameters": bool(release and release >= (26, 5))
        and "enable_job_state_cache" in words_of(value("SchedulerParameters"))
        and "has enable_job_state_cache, which is gone in 26.05",
    }
    for name, fault in faults.items():
        if fault:
            yield SETTING_REFUSED.found(f"{name}={shown(str(value(name)))} {fault}.", about=name)

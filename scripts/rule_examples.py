"""A failing example of every rule. `docs/rules.md` shows them, and a test proves that each one fails."""

from datetime import date
from typing import Any, NamedTuple

from pcs_preflight import Deployment, Finding, Hardware, Intent, NodeGroup, Waiver, check_deployment
from pcs_preflight.declaration import Cluster, LaunchTemplate, Options, Place, Queue, Setting, Unresolved
from pcs_preflight.declaration.lifecycle import AFTER_REGISTRATION, BEFORE_SLURMD, Action
from pcs_preflight.declaration.node_group import NetworkInterface
from pcs_preflight.declaration.records import parse_record_line
from pcs_preflight.hardware import catalog_hardware
from pcs_preflight.hardware.live import AccountFacts


class Example(NamedTuple):
    """`note` says what the types, records and settings do not."""

    deployment: Deployment
    note: str = ""
    account: AccountFacts | None = None

    def findings(self) -> list[Finding]:
        return check_deployment(self.deployment, self.account, today=date(2027, 1, 1))


def _settings(text: str) -> tuple[Setting, ...]:
    return tuple(Setting(*word.split("=", 1)) for word in text.split())


def _group(types: str, records: str = "", settings: str = "", **more: Any) -> NodeGroup:
    lines = tuple(parse_record_line(line) for line in records.split(";") if line)
    group = NodeGroup("nodes", "26.05", tuple(types.split()), lines, _settings(settings), cluster="c")
    group = group._replace(**more)
    return group._replace(key=group.name, place=Place("template", group.name.title()))


def _one(types: str, records: str = "", settings: str = "", note: str = "", **more: Any) -> Example:
    return Example(Deployment((_group(types, records, settings, **more),)), note)


def _mig(types: str, layout: str, gres: str, records: str = "AutoDetect=nvml", **change: Any) -> Example:
    action = Action(BEFORE_SLURMD, "partition-mig", "s3://b/mig.sh", (layout,), "EVERY_BOOT")._replace(**change)
    note = f"An action creates {layout} on each GPU, at {action.stage}, {action.execution_policy}."
    return _one(types, records, f"Gres={gres}", note, actions=(action,))


def _template(types: str, note: str, *cards: int, subnets: tuple[str, ...] = (), **template: Any) -> Example:
    interfaces = tuple(NetworkInterface(str(card), "efa") for card in cards)
    return _one(types, note=note, launch_template=LaunchTemplate(interfaces, **template), subnet_ids=subnets)


def _live(types: str, note: str, **more: Any) -> Example:
    """The account has c7i.large in zone a alone, subnets in zones a and b, and an arm64 AMI."""
    account = AccountFacts(
        "us-east-2",
        {
            "c7i.large": catalog_hardware("c7i.large"),
            "c7g.large": catalog_hardware("c7g.large"),
            "p5.4xlarge": None,
        },
        {"c7i.large": frozenset(["us-east-2a"])},
        {"subnet-a": "us-east-2a", "subnet-b": "us-east-2b"},
        {"ami-arm": "arm64", "ami-gone": None},
        {"ami-arm": "/dev/xvda"},
    )
    return _one(types, note=note, **more)._replace(account=account)


def _cluster(name: str = "research", settings: str = "", **more: Any) -> Cluster:
    place = Place("template", name.title())
    cluster = Cluster(name, "26.05", "SMALL", (), _settings(settings), key="c", place=place, created_after=frozenset())
    return cluster._replace(**more)


def _queue(name: str, settings: str = "", **more: Any) -> Queue:
    queue = Queue(name, "26.05", _settings(settings), ("nodes", "others"), cluster="c", place=Place("template", name))
    return queue._replace(**more)


def _all(note: str, *parts: NodeGroup | Cluster | Queue) -> Example:
    groups = tuple(part for part in parts if isinstance(part, NodeGroup))
    clusters = tuple(part for part in parts if isinstance(part, Cluster))
    return Example(Deployment(groups, clusters, tuple(part for part in parts if isinstance(part, Queue))), note)


_G5, _P4, _HPC, _CPU = "g5.12xlarge", "p4d.24xlarge", "hpc7a.96xlarge", "c7i.large"
_FOUR, _EIGHT, _NVML = "Name=gpu File=/dev/nvidia[0-3]", "Name=gpu File=/dev/nvidia[0-7]", "AutoDetect=nvml"
_L3 = "Parameters=l3cache_as_socket"

EXAMPLES = {
    "ami-architecture": _live(_CPU, "The AMI is arm64.", ami_id="ami-arm"),
    "autodetect-finds-nothing": _one(_G5, "AutoDetect=rsmi", "Gres=gpu:4"),
    "autodetect-not-static": _one(_G5, _NVML, "Gres=gpu:4", "0 to 4 instances.", min_instances="0", max_instances="4"),
    "autodetect-without-sockets": _one(_G5, _NVML, "Gres=gpu:4", "Slurm 25.11.", slurm_version="25.11"),
    "cluster-over-capacity": _all("At most 40 instances.", _cluster(), _group(_CPU, max_instances="40")),
    "clusters-created-at-once": _all("Two clusters, without DependsOn.", _cluster(), _cluster("teaching")),
    "cores-not-a-socket": _one(_G5, f"{_FOUR} Cores=0-11", "Gres=gpu:4"),
    "cores-out-of-range": _one(_G5, f"{_FOUR} Cores=0-47", "Gres=gpu:4"),
    "deep-health-checks-need-gpus": _one(_CPU, note="Deep health checks are on.", deep_health_checks="QUICK"),
    "device-file-missing": _one(_G5, _EIGHT, "Gres=gpu:8"),
    "device-file-not-a-gpu": _one(_CPU, "Name=gpu File=/dev/null", "Gres=gpu:1"),
    "device-file-unknown": _one(_CPU, "Name=disk File=/dev/nvme1n1", "Gres=disk:1"),
    "duplicate-setting": _one(_CPU, "", "Weight=1 Weight=2"),
    "efa-beyond-instance-type": _template(_HPC, "Four EFA interfaces.", 0, 1, 2, 3),
    "efa-several-subnets": _template(_HPC, "EFA, in two subnets.", 0, subnets=("subnet-a", "subnet-b")),
    "gpu-affinity-crosses-sockets": _one("g6e.48xlarge", _NVML, f"Gres=gpu:8 Sockets=12 {_L3}"),
    "gpu-affinity-mismatch": _one(_P4, f"{_EIGHT} Cores=0-23 {_NVML}", "Gres=gpu:8"),
    "gpu-cores-not-local": _one(_P4, f"{_EIGHT} Cores=0-23", "Gres=gpu:8"),
    "gpu-count-below-detected": _one(_P4, _NVML, "Gres=gpu:6"),
    "gpu-count-too-high": _one(_G5, _NVML, "Gres=gpu:8"),
    "gpu-detection-unused": _one(_G5, f"{_FOUR} Type=big {_NVML}", "Gres=gpu:big:4"),
    "gpu-entry-left-to-pcs": _one(_G5, "Name=shard Count=16", "Gres=shard:16"),
    "gpu-model-mismatch": _one(_G5, f"{_FOUR} Type=a100", "Gres=gpu:a100:4"),
    "gpu-record-without-files": _one(_G5, "Name=gpu Count=4", "Gres=gpu:4"),
    "gpu-subset": _one(_P4, _FOUR, "Gres=gpu:4"),
    "gpu-type-not-detected": _one(_P4, _NVML, "Gres=gpu:a100_40gb:8"),
    "gpu-type-without-files": _one(_G5, _FOUR, "Gres=gpu:a10g:4"),
    "gpus-not-offered": _mig(_P4, "3g.20gb,3g.20gb", "gpu:3g.20gb:2"),
    "gres-case-mismatch": _one(_G5, f"{_FOUR} Type=A10G", "Gres=gpu:a10g:4"),
    "gres-count-above-records": _one(_G5, f"{_FOUR};Name=shard Count=4", "Gres=gpu:4,shard:16"),
    "gres-count-below-records": _one(_CPU, "Name=licence Count=4", "Gres=licence:2"),
    "gres-meaning-differs": _all("Two groups of one cluster.", _group(_P4), _group("p4de.24xlarge", name="others")),
    "gres-name-misleads": _one(_CPU, "Name=gpus Count=4", "Gres=gpus:4"),
    "gres-type-undeclared": _one(_G5, f"{_FOUR} Type=a10g", "Gres=gpu:nvidia:4"),
    "gres-typed-and-untyped": _one(_G5, _NVML, "Gres=gpu:a10g:2,gpu:2"),
    "gres-without-record": _one(_G5, "", "Gres=gpu:4"),
    "hardware-conflict": _live(
        _CPU, "hardware= gives it 4 cores.", options=Options(hardware=(Hardware(_CPU, cores=4),))
    ),
    "hardware-inferred": _one("p5e.48xlarge", _NVML, "Gres=gpu:h200:8"),
    "hardware-unknown": _one("p5e.48xlarge", "", "Sockets=2 Parameters=numa_node_as_socket"),
    "instance-type-not-in-every-zone": _live(_CPU, "Two subnets.", subnet_ids=("subnet-a", "subnet-b")),
    "instance-type-not-in-region": _live("p5.4xlarge", "A Region without it."),
    "instance-type-not-in-zone": _live(_CPU, "One subnet, in us-east-2b.", subnet_ids=("subnet-b",)),
    "instance-type-unknown": _one("z9.large"),
    "instance-type-unlisted": _one("hpc7a.69xlarge"),
    "instance-types-differ": _one("g6e.12xlarge g6e.16xlarge"),
    "intent-missing": _one(
        _HPC, "", f"Sockets=24 {_L3}", "A construct without intent=.", options=Options(from_construct=True)
    ),
    "l3-without-sockets": _one(_HPC, "", _L3),
    "launch-template-conflict": _template(_HPC, "Interfaces and SecurityGroupIds.", 0, has_security_groups=True),
    "links-too-long": _one(_G5, f"{_FOUR} Cores=0-23 Links=-1,0,0,0,0 AutoDetect=rsmi", "Gres=gpu:4"),
    "memory-above-kernel": _one(_G5, "", "RealMemory=196608"),
    "memory-too-high": _one(_HPC, "", "RealMemory=1048576"),
    "mig-action-first-boot-only": _mig(_P4, "7g.40gb", "gpu:7g.40gb:8", execution_policy="FIRST_BOOT_ONLY"),
    "mig-action-too-late": _mig(_P4, "7g.40gb", "gpu:7g.40gb:8", stage=AFTER_REGISTRATION),
    "mig-before-whole-gpus": _one(
        "g7e.24xlarge",
        _NVML,
        "Gres=gpu:4g.96gb:1,gpu:rtx:3",
        "An action partitions GPU 0 alone.",
        actions=(
            Action(BEFORE_SLURMD, "partition-mig", "", ("0=4g.96gb", "1=whole", "2=whole", "3=whole"), "EVERY_BOOT"),
        ),
    ),
    "mig-gres-mismatch": _mig(_P4, "3g.20gb,3g.20gb", "gpu:3g.20gb:8,gpu:2g.10gb:8"),
    "mig-layout-does-not-fit": _mig(_P4, "3g.20gb,3g.20gb,1g.5gb", "gpu:3g.20gb:16,gpu:1g.5gb:8"),
    "mig-layout-unreadable": _one(_P4, _NVML, "Gres=gpu:3g.20gb:16"),
    "mig-needs-nvml": _one(_P4, "AutoDetect=nvidia", "Gres=gpu:7g.40gb:8"),
    "mig-not-declared": _mig(_P4, "3g.20gb,3g.20gb", "gpu:8", _EIGHT),
    "mig-profile-unknown": _one(_P4, _NVML, "Gres=gpu:3g.40gb:16"),
    "mig-slices-unnamed": _mig(_P4, "4g.20gb,3g.20gb", "gpu:a100:16"),
    "mig-unsupported": _one(_G5, _NVML, "Gres=gpu:1g.5gb:28"),
    "name-collision": _all(
        "Both are named cpu.", _group(_CPU, pcs_name="cpu"), _group(_CPU, name="others", pcs_name="cpu")
    ),
    "name-invalid": _one(_CPU, note="It is named gpu_nodes.", pcs_name="gpu_nodes"),
    "network-card-repeated": _template(_HPC, "Two interfaces on card 0.", 0, 0),
    "no-room-to-replace": _all("At most 20 instances.", _cluster(), _group(_CPU, max_instances="20")),
    "nothing-left-for-jobs": _one(_G5, "", "RealMemory=180"),
    "over-default-quota": _all("Eleven queues.", *(_queue(f"queue{n}") for n in range(11))),
    "qos-cannot-exist-yet": _all(
        "A queue with QOS=high, beside its cluster.",
        _cluster(accounting="STANDARD"),
        _queue("gpu", "QOS=high"),
    ),
    "qos-unknown": _all(
        "A queue with QOS=high, on an imported cluster.",
        _queue("gpu", "QOS=high", options=Options(from_construct=True)),
    ),
    "record-syntax": _one(_G5, "Name=gpu File=/dev/nvidia[3-0]", "Gres=gpu:4"),
    "record-without-gres": _one(_G5, _FOUR),
    "record-without-name": _one(_CPU, "Count=4"),
    "records-conflict": _one(_CPU, "Name=licence Count=4;Name=licence Count=2", "Gres=licence:6"),
    "records-repeat-type": _one(_CPU, "Name=licence Type=a Count=4;Name=licence Type=a Count=2", "Gres=licence:a:6"),
    "reserved-cpus-out-of-range": _one(_G5, "", "CpuSpecList=46-47"),
    "resource-not-found": _live(_CPU, "A deregistered AMI.", ami_id="ami-gone"),
    "review-overdue": _one(
        _CPU, note="review_by has passed.", options=Options(intent=Intent("Why", review_by="2026-06-30"))
    ),
    "root-device-mismatch": _live(
        "c7g.large",
        "An Amazon Linux AMI.",
        ami_id="ami-arm",
        launch_template=LaunchTemplate(device_names=("/dev/sda1",)),
    ),
    "scaling-range": _one(_CPU, note="8 to 2 instances.", min_instances="8", max_instances="2"),
    "setting-needs-accounting": _all(
        "A cluster without accounting.", _cluster(settings="AccountingStorageEnforce=limits")
    ),
    "setting-syntax": _one(_G5, "", "RealMemory=180G"),
    "setting-value-refused": _all("A cluster with MinJobAge=2.", _cluster(settings="MinJobAge=2")),
    "several-default-queues": _all(
        "Two queues with Default=YES.", _queue("cpu", "Default=YES"), _queue("gpu", "Default=YES")
    ),
    "several-gpu-records": _one(_P4, f"{_FOUR};Name=gpu File=/dev/nvidia[4-7]", "Gres=gpu:8"),
    "shared-gres-count-lost": _one(_G5, f"{_FOUR};Name=shard Count=17 File=/dev/nvidia[0-3]", "Gres=gpu:4,shard:17"),
    "shared-gres-typed": _one(_G5, f"{_FOUR};Name=shard Type=small Count=16", "Gres=gpu:4,shard:small:16"),
    "shared-gres-uneven": _one(_G5, f"{_FOUR};Name=shard Count=17", "Gres=gpu:4,shard:17"),
    "shared-gres-without-gpus": _one(_G5, f"{_NVML};Name=shard Count=16", "Gres=gpu:4,shard:16"),
    "slurm-version-retired": _all("A cluster on 25.05.", _cluster(slurm_version="25.05")),
    "slurm-version-too-old": _one(_G5, _NVML, "Gres=gpu:4", "Slurm 25.05.", slurm_version="25.05"),
    "slurm-version-unknown": _one(_P4, _NVML, "Gres=gpu:8", "No Slurm version is given.", slurm_version=None),
    "socket-meaning-differs": _all(
        "One queue holds both.",
        _group(_HPC, "", f"Sockets=24 {_L3}"),
        _group(_HPC, name="others"),
        _queue("mpi"),
    ),
    "sockets-mismatch": _one(_HPC, "", f"Sockets=12 {_L3}"),
    "sockets-not-a-divisor": _one(_HPC, "", f"Sockets=7 {_L3}"),
    "unknown-record-attribute": _one(_G5, "Name=gpu Files=/dev/nvidia[0-3]", "Gres=gpu:4"),
    "unknown-setting": _one(_HPC, "", "Socket=24"),
    "unresolved-value": _one(
        "", note="The instance type is a stack parameter.", instance_types=(Unresolved("parameter Type"),)
    ),
    "value-ignored": _one(_HPC, "", "Sockets=2 Parameters=l3_cache_as_socket"),
    "waiver-unknown-rule": _one(
        _CPU,
        note="A waiver of socket-mismatch.",
        options=Options(waivers=(Waiver("socket-mismatch", "Why"),)),
    ),
}
# These arise in the synth gate, from the construct tree, so the construct tests prove them.
DESCRIBED = {
    "override-checked-at-synth-only": "`add_property_override` changes the GRES of an adopted L1.",
}

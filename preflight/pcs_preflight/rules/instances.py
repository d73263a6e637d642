"""Rules on the instance types themselves: do they exist, go together, and suit the account and template?"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..declaration.node_group import NodeGroup
from ..declaration.values import Unresolved, whole_number
from ..findings import Finding, Severity, rule
from ..hardware.catalog import family_sizes
from ..hardware.live import AccountFacts
from ..slurm.machine import Machine
from ..wording import did_you_mean, listed, plural, shown
from .common import HARDWARE_INFERRED, HARDWARE_UNKNOWN

UNLISTED = rule(
    "instance-type-unlisted",
    Severity.ERROR,
    "The catalog knows the family, and not this size",
    "No such instance can launch, unless the size is newer than this release.",
    "If the size is new, describe it with hardware= (or --hardware).",
)
UNKNOWN_FAMILY = rule(
    "instance-type-unknown",
    Severity.UNKNOWN,
    "The catalog does not know the instance type's family",
    "Its hardware was not checked here.",
    "Describe it with hardware= (or --hardware), or use --live.",
)
TYPES_DIFFER = rule(
    "instance-types-differ",
    Severity.ERROR,
    "A group's types differ in architecture, vCPUs or GPU count",
    "PCS refuses the node group, so only the first type was checked further.",
    "Put them in separate node groups; one queue can hold both.",
)
HARDWARE_CONFLICT = rule(
    "hardware-conflict",
    Severity.WARNING,
    "A supplied fact differs from what EC2 reports",
    "The supplied fact was used.",
    "Correct or drop it in hardware=.",
)
NOT_IN_REGION = rule(
    "instance-type-not-in-region",
    Severity.ERROR,
    "EC2 does not have the instance type in this Region",
    "No node can launch.",
    "Choose another type or Region.",
)
NOT_IN_ZONE = rule(
    "instance-type-not-in-zone",
    Severity.ERROR,
    "None of the group's subnets is in a zone that offers the type",
    "No node of that type can launch.",
    "Choose subnets in a zone that offers it.",
)
NOT_IN_EVERY_ZONE = rule(
    "instance-type-not-in-every-zone",
    Severity.WARNING,
    "Some of the group's subnets are in zones that do not offer the type",
    "Nodes of that type launch only in the others.",
    "Drop those subnets, unless another of the group's types uses them.",
)
AMI_ARCHITECTURE = rule(
    "ami-architecture",
    Severity.ERROR,
    "The AMI is built for another architecture",
    "No node can launch.",
    "Choose an AMI for the type's architecture, or leave the AMI to the library.",
)
ROOT_DEVICE = rule(
    "root-device-mismatch",
    Severity.WARNING,
    "The launch template configures a root device that is not the AMI's",
    "The root volume keeps the AMI's size and encryption, and nodes may fail to launch.",
    "Give root_device_name= the AMI's root device.",
)
NOT_FOUND = rule(
    "resource-not-found",
    Severity.UNKNOWN,
    "EC2 does not show a subnet or AMI to this account",
    "The zone or architecture was not checked.",
    "Check the ID, the Region, and that it is shared with this account.",
)
EFA_BEYOND_TYPE = rule(
    "efa-beyond-instance-type",
    Severity.ERROR,
    "The launch template asks for network cards or EFA interfaces that the type lacks",
    "No node can launch.",
    "Let efa=True write the interfaces, on a type that has EFA.",
)
EFA_SUBNETS = rule(
    "efa-several-subnets",
    Severity.ERROR,
    "An EFA group spans several subnets",
    "EFA traffic does not cross subnets, and the interfaces are tied to one.",
    "Give the group and all its interfaces one and the same subnet.",
)
TEMPLATE_CONFLICT = rule(
    "launch-template-conflict",
    Severity.ERROR,
    "The launch template clashes with how PCS launches nodes",
    "PCS refuses it, or nodes do not launch or register.",
    "Correct the launch template.",
)
CARD_REPEATED = rule(
    "network-card-repeated",
    Severity.WARNING,
    "Two network interfaces share a card",
    "PCS's guide asks for one interface per card; whether it accepts more is not documented.",
    "Give each interface its own NetworkCardIndex.",
)
DEEP_CHECKS = rule(
    "deep-health-checks-need-gpus",
    Severity.ERROR,
    "Deep health checks are set on a type without NVIDIA GPUs",
    "PCS refuses the node group.",
    "Drop the deep health check, or use only types with NVIDIA GPUs.",
)
_TYPES = "InstanceConfigs"


def check_instance_types(
    group: NodeGroup, machines: Mapping[str, Machine | None], account: AccountFacts | None
) -> Iterator[Finding]:
    if not group.instance_types:
        yield UNKNOWN_FAMILY.found("No instance type is given.", "Name the group's instance types.", _TYPES)
    for name, machine in machines.items():
        sizes = family_sizes(name) if machine is None else ()
        if account and name in account.instance_types and account.instance_types[name] is None:
            advice = did_you_mean(name, sizes) + NOT_IN_REGION.fix
            yield NOT_IN_REGION.found(f"{shown(name)} does not exist in {account.region}.", advice, _TYPES)
        elif machine is None and sizes:
            message = f"{shown(name)} is not among the family's sizes: {listed(sizes, 30)}."
            yield UNLISTED.found(message, did_you_mean(name, sizes) + UNLISTED.fix, _TYPES)
        elif machine is None:
            yield UNKNOWN_FAMILY.found(f"The catalog has nothing on {shown(name)}.", about=_TYPES)
    known = [machine for machine in machines.values() if machine]
    if len(known) > 1:
        differences = [
            f"{label} ({listed(f'{m.name}: {m.need(fact)}' for m in known)})"
            for fact, label in (
                ("architecture", "architecture"),
                ("vcpus", "vCPUs"),
                ("gpu_count", "GPU count"),
            )
            if len({machine.need(fact) for machine in known} - {None}) > 1
        ]
        if differences:
            yield TYPES_DIFFER.found(f"The types differ in {' and '.join(differences)}.", about=_TYPES)


def check_account(group: NodeGroup, machines: Sequence[Machine], account: AccountFacts) -> Iterator[Finding]:
    subnets = {s: account.subnet_zones[s] for s in group.subnet_ids if isinstance(s, str) and s in account.subnet_zones}
    image = group.ami_id if isinstance(group.ami_id, str) and group.ami_id in account.image_architectures else None
    architecture = account.image_architectures[image] if image else None
    lost = [subnet for subnet, zone in subnets.items() if not zone]
    lost += [image] if image and not architecture else []
    if lost:
        yield NOT_FOUND.found(f"EC2 found no {listed(lost)} in {account.region}.")
    root = account.image_root_devices.get(image or "")
    mapped = group.launch_template.device_names if group.launch_template else ()
    if root and root not in mapped and {"/dev/sda1", "/dev/xvda"}.intersection(mapped):
        message = f"The template maps {listed(mapped)}, and the root device of {image} is {root}."
        yield ROOT_DEVICE.found(message, about="AmiId")
    zones = {zone for zone in subnets.values() if zone}
    for machine in machines:
        live = account.instance_types.get(machine.name)
        if live is None:
            continue
        for fact, value in live.known().items():
            if (supplied := getattr(machine.hardware, fact)) != value and fact != "gpu_memory_mib":
                message = f"hardware= gives {machine.name} {fact}={shown(str(supplied))}, and EC2 says {value}."
                yield HARDWARE_CONFLICT.found(message, about=_TYPES)
        offered = account.offered_zones.get(machine.name)
        if offered is not None and zones - offered:
            broken = NOT_IN_EVERY_ZONE if zones & offered or None in subnets.values() else NOT_IN_ZONE
            message = (
                f"{machine.name} is not offered in {listed(sorted(zones - offered))}; it is offered in "
                f"{listed(sorted(offered)) or 'no zone of this account'}."
            )
            yield broken.found(message, about="SubnetIds")
        if architecture and machine.need("architecture") not in (None, architecture):
            message = f"{image} is {architecture}, and {machine.name} is {machine.hardware.architecture}."
            yield AMI_ARCHITECTURE.found(message, about="AmiId")


def check_launch_template(group: NodeGroup) -> Iterator[Finding]:
    template, about = group.launch_template, "CustomLaunchTemplate"
    if template is None:
        return
    if template.core_count is not None:
        message = f"The launch template sets CpuOptions.CoreCount={template.core_count}, and PCS may not follow it."
        yield HARDWARE_UNKNOWN.found(message, "Drop CoreCount; reserve cores with CpuSpecList instead.", about)
    if template.interfaces and (template.has_security_groups or group.security_group_ids):
        message = "SecurityGroupIds is set beside the launch template's NetworkInterfaces."
        yield TEMPLATE_CONFLICT.found(message, "Put the security groups on each interface instead.", about)
    cards = Counter(interface.card for interface in template.interfaces if isinstance(interface.card, str))
    if repeated := [card for card, count in cards.items() if count > 1]:
        yield CARD_REPEATED.found(f"Network card {listed(repeated)} has several interfaces.", about=about)
    if any(interface.is_efa for interface in template.interfaces):
        own = set(group.subnet_ids)
        subnets = own | {interface.subnet_id for interface in template.interfaces if interface.subnet_id}
        # Two different expressions may still name one subnet.
        if len(own) > 1 or (
            len(subnets) > 1 and not any(isinstance(s, Unresolved) and not s.resource for s in subnets)
        ):
            yield EFA_SUBNETS.found(f"The group and its interfaces name {len(subnets)} subnets.", about="SubnetIds")


def check_equipment(group: NodeGroup, machine: Machine) -> Iterator[Finding]:
    if group.deep_health_checks in ("QUICK", "MEDIUM", "LONG") and machine.need_nvidia_gpus() == 0:
        message = f"The profile is {group.deep_health_checks}, and {machine.name} has no NVIDIA GPU."
        yield DEEP_CHECKS.found(message, about="InstanceHealthChecks")
    interfaces = group.launch_template.interfaces if group.launch_template else ()
    efas = sum(interface.is_efa for interface in interfaces)
    highest = max((whole_number(interface.card) or 0 for interface in interfaces), default=0)
    capable = machine.hardware.efa_cards
    unable = [
        i.card for i in interfaces if i.kind == "efa" and capable and whole_number(i.card) not in (None, *capable)
    ]
    message = ""
    if efas and (most := machine.need("efa_interfaces")) is not None and efas > most:
        message = f"attaches {plural(efas, 'EFA interface')}, and {machine.name} takes {most}"
    elif highest and (cards := machine.need("network_cards")) and highest >= cards:
        message = f"uses network card {highest}, and {machine.name} has {plural(cards, 'card')}, counted from 0"
    elif unable:
        message = (
            f"puts an efa interface on card {listed(unable)}, and {machine.name} takes them on {listed(capable or ())}"
        )
    if message:
        yield EFA_BEYOND_TYPE.found(f"The launch template {message}.", about="CustomLaunchTemplate")


def check_facts_needed(machine: Machine, has_doubt: bool) -> Iterator[Finding]:
    """Runs last, when the other checks have said which facts they need."""
    missing = [fact for fact in machine.needed if getattr(machine.hardware, fact) is None]
    if "gpu_numa_nodes" in machine.needed and not missing:
        gpus = range(machine.nvidia_gpus or 0)
        missing += ["gpu_numa_nodes"] * any(machine.local_cores(gpu) is None for gpu in gpus)
    if missing:
        yield HARDWARE_UNKNOWN.found(f"For {machine.name}, {listed(missing)} is not known.", about=_TYPES)
    inferred = [fact for fact in machine.needed if fact not in missing and machine.is_inferred(fact)]
    if inferred and not has_doubt:
        facts = listed(f"{fact}={getattr(machine.hardware, fact)}" for fact in inferred)
        yield HARDWARE_INFERRED.found(f"For {machine.name}, {facts} is inferred.", about=_TYPES)

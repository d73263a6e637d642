"""Facts from an account's EC2 API. The client is passed in, and its errors pass through."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from .facts import Evidence, Hardware, Origin

_NAMES_PER_FILTER = 100
_MOST_PAGES = 200


class AccountFacts(NamedTuple):
    """What EC2 answered. `None` marks something that was asked for and does not exist."""

    region: str
    instance_types: Mapping[str, Hardware | None]
    offered_zones: Mapping[str, frozenset[str]]
    subnet_zones: Mapping[str, str | None]
    image_architectures: Mapping[str, str | None]
    image_root_devices: Mapping[str, str | None] = {}


def fetch_account_facts(
    ec2: Any,
    *,
    instance_types: Iterable[str],
    subnet_ids: Iterable[str] = (),
    image_ids: Iterable[str] = (),
) -> AccountFacts:
    """Ask EC2. One node group takes at most four calls, unless EC2 pages its answers."""
    types: dict[str, Hardware | None] = dict.fromkeys(instance_types)
    # A filter, unlike a list of names, does not fail the whole call on one type that the Region lacks.
    for info in _filtered(ec2.describe_instance_types, "InstanceTypes", "instance-type", types):
        if info["InstanceType"] in types:
            types[info["InstanceType"]] = hardware_from_ec2(info)
        if all(types.values()):
            break

    zones: dict[str, str | None] = dict.fromkeys(subnet_ids)
    for subnet in _filtered(ec2.describe_subnets, "Subnets", "subnet-id", zones):
        zones[subnet["SubnetId"]] = subnet["AvailabilityZone"]

    offered: dict[str, set[str]] = {name: set() for name in types if types[name] and any(zones.values())}
    for offering in _filtered(
        ec2.describe_instance_type_offerings,
        "InstanceTypeOfferings",
        "instance-type",
        offered,
        LocationType="availability-zone",
    ):
        offered.setdefault(offering["InstanceType"], set()).add(offering["Location"])

    images = {image_id: _image(ec2, image_id) for image_id in dict.fromkeys(image_ids)}
    return AccountFacts(
        region=ec2.meta.region_name,
        instance_types=types,
        offered_zones={name: frozenset(places) for name, places in offered.items()},
        subnet_zones=zones,
        image_architectures={name: image.get("Architecture") for name, image in images.items()},
        image_root_devices={name: image.get("RootDeviceName") for name, image in images.items()},
    )


def _filtered(
    describe: Callable[..., Any], key: str, filter_name: str, names: Iterable[str], **arguments: str
) -> Iterator[Any]:
    values = list(names)
    for start in range(0, len(values), _NAMES_PER_FILTER):
        filters = [{"Name": filter_name, "Values": values[start : start + _NAMES_PER_FILTER]}]
        token: dict[str, str] = {}
        for _ in range(_MOST_PAGES):
            page = describe(Filters=filters, **arguments, **token)
            yield from page.get(key, [])
            if not page.get("NextToken"):
                break
            token = {"NextToken": page["NextToken"]}
        else:
            raise RuntimeError(f"EC2 was still paging {key} after {_MOST_PAGES} pages")


def _image(ec2: Any, image_id: str) -> Mapping[str, str]:
    try:
        images = ec2.describe_images(ImageIds=[image_id])["Images"]
    except ec2.exceptions.ClientError as error:
        if error.response.get("Error", {}).get("Code", "").startswith("InvalidAMIID"):
            return {}
        raise
    return dict(images[0]) if images else {}


def hardware_from_ec2(info: Mapping[str, Any]) -> Hardware:
    """The facts in one item of a `DescribeInstanceTypes` answer."""
    cpu, network = info.get("VCpuInfo", {}), info.get("NetworkInfo", {})
    gpus = info.get("GpuInfo", {}).get("Gpus", [])
    gpu = gpus[0] if gpus else {}
    cards = network.get("NetworkCards", [])
    efa_cards = tuple(card["NetworkCardIndex"] for card in cards if "efa" in card.get("InterfaceTypes", ()))
    architectures = info.get("ProcessorInfo", {}).get("SupportedArchitectures", [])
    strategies = info.get("PlacementGroupInfo", {}).get("SupportedStrategies")
    facts: dict[str, Any] = {
        "architecture": next((name for name in architectures if name != "i386"), None),
        "vcpus": cpu.get("DefaultVCpus"),
        "cores": cpu.get("DefaultCores"),
        "memory_mib": info.get("MemoryInfo", {}).get("SizeInMiB"),
        # A fractional GPU has Count 0. Where an older SDK drops LogicalGpuCount, the count is unknown.
        "gpu_count": (sum(g.get("LogicalGpuCount") or g.get("Count", 0) for g in gpus) or None) if gpus else 0,
        "gpu_vendor": gpu.get("Manufacturer"),
        "gpu_model": gpu.get("Name"),
        "gpu_memory_mib": gpu.get("MemoryInfo", {}).get("SizeInMiB"),
        "neuron_devices": sum(d["Count"] for d in info.get("NeuronInfo", {}).get("NeuronDevices", [])),
        "network_cards": network.get("MaximumNetworkCards"),
        "efa_interfaces": (
            0 if network.get("EfaSupported") is False else network.get("EfaInfo", {}).get("MaximumEfaInterfaces")
        ),
        "efa_cards": efa_cards or None,
        "cluster_placement": None if strategies is None else "cluster" in strategies,
    }
    origins = dict.fromkeys(facts, Origin(Evidence.LIVE, "ec2-api"))
    return Hardware(info["InstanceType"], **facts, origins=origins)

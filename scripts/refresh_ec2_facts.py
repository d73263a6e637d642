"""Rewrite the catalog's EC2 table from moto's copy of DescribeInstanceTypes, or from an account.

Types that the source lacks keep their rows, so one Region's answer removes nothing.
"""

import argparse
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError

from pcs_preflight.hardware.catalog import DATA_FOLDER, EC2_TABLE
from pcs_preflight.hardware.live import hardware_from_ec2

COLUMNS = (
    "instance_type,architecture,vcpus,cores,memory_mib,gpu_count,gpu_vendor,gpu_model,gpu_memory_mib,"
    "neuron_devices,network_cards,efa_interfaces,efa_cards,cluster_placement"
)


def table_row(info: Mapping[str, Any]) -> str:
    hardware = hardware_from_ec2(info)
    values = [getattr(hardware, column) for column in COLUMNS.split(",")]
    cells = [" ".join(map(str, v)) if isinstance(v, tuple) else "" if v is None else str(v) for v in values]
    return ",".join(cell.replace(",", " ") for cell in cells)


def refresh(table: Path, answers: Iterable[Mapping[str, Any]]) -> int:
    """Returns how many rows are new or changed."""
    old = table.read_text().splitlines()[1:] if table.exists() else []
    rows = {row.partition(",")[0]: row for row in [*old, *map(table_row, answers)]}
    table.write_text("\n".join([COLUMNS, *(rows[name] for name in sorted(rows))]) + "\n")
    return len(set(rows.values()) - set(old))


def from_moto() -> Iterable[Mapping[str, Any]]:
    from moto.ec2.models.instance_types import INSTANCE_TYPES

    return list(INSTANCE_TYPES.values())


def from_account(regions: Iterable[str]) -> Iterable[Mapping[str, Any]]:
    for region in regions:
        for page in boto3.client("ec2", region).get_paginator("describe_instance_types").paginate():
            yield from page["InstanceTypes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--live", nargs="+", metavar="REGION", help="ask your account in these Regions")
    parser.add_argument("--table", type=Path, default=Path(DATA_FOLDER, EC2_TABLE))
    arguments = parser.parse_args()
    try:
        changed = refresh(arguments.table, from_account(arguments.live) if arguments.live else from_moto())
    except (BotoCoreError, ClientError) as error:
        sys.exit(f"EC2 could not be asked, and the table is unchanged: {error}")
    print(f"{changed} rows are new or changed.")


if __name__ == "__main__":
    main()

"""The bundled tables. `data/README.md` describes their columns and sources."""

import os
from functools import cache
from typing import Any

from .facts import FACT_NAMES, LIST_FACTS, TEXT_FACTS, Evidence, Hardware, Origin

DATA_FOLDER = os.path.join(os.path.dirname(__file__), "data")
EC2_TABLE = "ec2-instance-types.csv"
# A later table wins: EC2's own figures over those read on a rented machine.
_TABLES = ("cpu-topology.csv", "gpu-topology.csv", EC2_TABLE)
_EC2_ORIGIN = "published:ec2-api"


@cache
def _rows(table: str) -> dict[str, str]:
    """Unparsed lines by their first cell, because a run needs a handful of the 1,400."""
    with open(os.path.join(DATA_FOLDER, table), encoding="utf-8") as file:
        return {line.partition(",")[0]: line for line in file.read().splitlines()}


@cache
def catalog_types() -> tuple[str, ...]:
    """The name of every instance type that the catalog knows something about."""
    return tuple(sorted({name for table in _TABLES for name in _rows(table)} - {"instance_type"}))


@cache
def family_sizes(instance_type: str) -> tuple[str, ...]:
    """The catalog's types of the same family."""
    prefix = instance_type.partition(".")[0] + "."
    return tuple(name for name in catalog_types() if name.startswith(prefix))


@cache
def catalog_hardware(instance_type: str) -> Hardware | None:
    """What the catalog knows about a type, or `None` if it is not listed."""
    facts: dict[str, Any] = {}
    origins: dict[str, Origin] = {}
    for table in _TABLES:
        rows = _rows(table)
        if instance_type not in rows or instance_type == "instance_type":
            continue
        row = dict(zip(rows["instance_type"].split(","), rows[instance_type].split(","), strict=True))
        for name in FACT_NAMES:
            if row.get(name):
                facts[name] = _parse_cell(name, row[name])
                origin = row.get(f"{name}_origin") or row.get("origin") or _EC2_ORIGIN
                evidence, _, source = origin.partition(":")
                origins[name] = Origin(Evidence(evidence), source)
    return Hardware(instance_type, **facts, origins=origins) if facts else None


def _parse_cell(name: str, cell: str) -> object:
    if name in TEXT_FACTS:
        return cell
    if name in LIST_FACTS:
        return tuple(map(int, cell.split()))
    return cell == "True" if name == "cluster_placement" else int(cell)

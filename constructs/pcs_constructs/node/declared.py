"""The declaration, as the boot gate's arguments carry it.

Arguments are a stream of words, however they are grouped: `--option=value`, or `--record` followed by
that gres.conf line's `Key=value` words. `--more=text` continues a word that was too long for one argument.
"""

from __future__ import annotations

import re
from typing import NamedTuple

_OPTIONS = ("override-version", "fail", "gres", "sockets", "parameters", "real-memory", "omitted")


class Declared(NamedTuple):
    options: dict[str, str]
    records: list[dict[str, str]]  # Keys are in lower case.
    unreadable: list[str]

    @property
    def autodetect(self) -> str | None:
        methods = (record.get("autodetect", "off").lower() for record in self.records)
        return next((method for method in methods if method != "off"), None)

    @property
    def gpu_records(self) -> list[dict[str, str]]:
        return [record for record in self.records if record.get("name", "").lower() == "gpu"]

    @property
    def gres(self) -> list[GresEntry]:
        return [_entry(text) for text in self.options.get("gres", "").split(",") if text]

    @property
    def socket_means(self) -> str | None:
        """What Slurm counts as a socket, or `None` where PCS's default stands."""
        parameters = self.options.get("parameters", "").lower()
        if "l3cache_as_socket" in parameters:
            return "L3 cache"
        if "numa_node_as_socket" in parameters:
            return "NUMA node"
        return "package" if "sockets" in self.options else None


class GresEntry(NamedTuple):
    text: str
    name: str
    type: str
    amount: int


def read_declared(arguments: list[str]) -> Declared:
    declared = Declared({}, [], [])
    for word in " ".join(arguments).replace(" --more=", "").split():
        key, equals, value = word.partition("=")
        if word == "--record":
            declared.records.append({})
        elif key.startswith("--") and key[2:] in _OPTIONS:
            declared.options[key[2:]] = value
        elif equals and key.isalpha() and declared.records:
            declared.records[-1][key.lower()] = value
        else:
            declared.unreadable.append(word)
    return declared


def _entry(text: str) -> GresEntry:
    name, *rest = [part for part in text.split(":") if part.lower() != "no_consume"] or [""]
    count = re.fullmatch(r"([0-9]{1,18})([kmgtp]?)", rest[-1].lower()) if rest else None
    if not count:
        return GresEntry(text, name.lower(), ":".join(rest), 1)
    factor = 1024 ** " kmgtp".index(count[2] or " ")
    return GresEntry(text, name.lower(), ":".join(rest[:-1]), int(count[1]) * factor)

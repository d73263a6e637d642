"""Lists such as `0-23,48-71` and `/dev/nvidia[0-7]`."""

from __future__ import annotations

import re
from collections.abc import Iterable

_RANGE = re.compile(r"([0-9]{1,5})(?:-([0-9]{1,5}))?")


def parse_numbers(text: str | None) -> frozenset[int] | None:
    if text is None:
        return None
    numbers: set[int] = set()
    for part in filter(None, text.split(",")):
        match = _RANGE.fullmatch(part)
        if not match:
            return None
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return frozenset(numbers)


def format_numbers(numbers: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def expand_files(text: str) -> list[str] | None:
    """The paths in a `File` value, or `None` for a form that only Slurm can expand."""
    paths = []
    for item in re.split(r",(?![^\[]*\])", text):
        match = re.fullmatch(r"(/[^\[\]]*)(?:\[([0-9,-]+)\]([^\[\]]*))?", item)
        if not match:
            return None
        if match[2] is None:
            paths.append(item)
            continue
        for part in match[2].split(","):
            numbers = parse_numbers(part)
            if not numbers:
                return None
            width = len(part.partition("-")[0])
            paths += [f"{match[1]}{number:0{width}}{match[3]}" for number in sorted(numbers)]
    return paths

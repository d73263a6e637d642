"""The versioned JSON form of supplied facts: hardware files, `Metadata` and the deploy check."""

from collections.abc import Iterable
from typing import Any

from ..errors import DeclarationError
from ..wording import did_you_mean, shown
from .facts import FACT_NAMES, Hardware

FORMAT_VERSION = 1


def hardware_document(hardware: Iterable[Hardware]) -> dict[str, Any]:
    """A hardware file's content."""
    return {
        "format_version": FORMAT_VERSION,
        "instance_types": [
            {
                "instance_type": entry.instance_type,
                "source": entry.source,
                **{k: list(v) if isinstance(v, tuple) else v for k, v in entry.known().items()},
            }
            for entry in hardware
        ],
    }


def read_hardware_document(document: object) -> tuple[Hardware, ...]:
    """The facts in a parsed hardware file."""
    if not isinstance(document, dict) or "format_version" not in document:
        raise DeclarationError(
            "this is not a hardware file: it has no format_version. Make one with `pcs-preflight capture`."
        )
    if document["format_version"] not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise DeclarationError(
            f"hardware format_version is {document['format_version']!r}, and this release reads "
            f"{FORMAT_VERSION}. Upgrade pcs-cdk.",
            ("format_version",),
        )
    entries = document.get("instance_types")
    if not isinstance(entries, list):
        raise DeclarationError("instance_types must be a list of objects.", ("instance_types",))
    return tuple(_read_entry(entry, ("instance_types", index)) for index, entry in enumerate(entries))


def _read_entry(entry: object, path: tuple[str | int, ...]) -> Hardware:
    if not isinstance(entry, dict) or "instance_type" not in entry:
        raise DeclarationError("each item of instance_types must be an object with an instance_type.", path)
    for key in entry:
        if key not in (*FACT_NAMES, "instance_type", "source"):
            raise DeclarationError(
                f"{shown(str(key))} is not a hardware fact. {did_you_mean(str(key), FACT_NAMES)}"
                f"The facts are {', '.join(FACT_NAMES)}.",
                (*path, key),
            )
    try:
        return Hardware(**entry)
    except DeclarationError as error:
        raise DeclarationError(str(error), path + error.path) from None

"""A change record as Markdown, for a pull request."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..wording import plural

_FACT_NAMES = {
    "cores": "Physical cores",
    "vcpus": "vCPUs",
    "numa_nodes": "NUMA domains",
    "l3_caches": "L3 caches",
    "packages": "Processor packages",
    "memory_mib": "Advertised memory (MiB)",
    "os_memory_mib": "Memory that the kernel reports (MiB)",
    "gpu_count": "GPUs",
    "gpu_vendor": "GPU maker",
    "gpu_model": "EC2's GPU name",
    "gpu_name": "The driver's GPU name",
    "gpu_numa_nodes": "NUMA domain of each GPU (-1 is all)",
    "mig_model": "MIG profile table",
    "efa_interfaces": "EFA interfaces",
    "network_cards": "Network cards",
}
_SOURCE_NAMES = {
    "sc": "Spare Cores' measurements",
    "ec2-api": "EC2's DescribeInstanceTypes",
    "topo-m": "posted nvidia-smi output",
    "nixl": "hwloc captures in the NIXL project",
    "ofi": "AWS's NCCL topology files",
    "aws": "AWS's published notes",
    "mig": "NVIDIA's MIG guide",
    "gpu-operator": "NVIDIA's GPU operator",
    "hyperpod": "AWS HyperPod's layouts",
    "lgip": "posted MIG listings",
    "nv": "NVIDIA's driver sources and captures",
}


def render_markdown(record: Mapping[str, Any]) -> str:
    blocks = [
        f"# Change record: {_text(record['node_group'])}",
        f"Override version {_code(record['override_version'])}, for "
        f"{', '.join(map(_code, record['instance_types'])) or 'no known instance type'} on Slurm "
        f"{_text(record['slurm_version'] or 'of an unknown version')}. This node group tells Slurm what its "
        "nodes have, in place of what AWS PCS would discover.",
        "## Previous view",
        "What PCS would have discovered without the override. This is predicted, not observed.",
        _views(record["previous_view"]),
        "## Intended change",
        *_intent(record["intended_change"]),
        "## New declaration",
        *_declaration(record["new_declaration"]),
        "## Validation evidence",
        *_evidence(record["validation_evidence"]),
    ]
    return "\n\n".join(blocks) + "\n"


def _printable(value: object) -> str:
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in str(value))


def _text(value: object) -> str:
    """Anyone's words, on one line, with no Markdown or HTML left active."""
    plain = re.sub(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]", r"\\\g<0>", _printable(value).strip())
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", html.escape(plain, quote=False))


def _code(value: object) -> str:
    text = _printable(value)
    return _text(text) if re.search(r"[`|<>]|^$", text) else f"`{text}`"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _views(views: Sequence[Mapping[str, Any]]) -> str:
    if not views:
        return "Unknown: the instance type is known only at deployment."

    def row(view: Mapping[str, Any]) -> list[str]:
        gres = "unknown" if view["gres"] is None else ", ".join(map(_code, view["gres"].split(",")))
        numbers = [_text("unknown" if view[key] is None else view[key]) for key in ("cpus", "sockets", "memory_mib")]
        return [_code(view["instance_type"]), *numbers, gres or "none"]

    table = _table(["Instance type", "CPUs", "Sockets", "Memory (MiB)", "Resources (GRES)"], map(row, views))
    return "\n\n".join([table, *dict.fromkeys(map(_socket_sentence, views))])


def _socket_sentence(view: Mapping[str, Any]) -> str:
    if not view["socket_means"]:
        return "What a socket means is unknown."
    has_size = view["cpus"] and view["sockets"] and view["socket_means"] != "core"
    size = f" of {plural(view['cpus'] // view['sockets'], 'core')}" if has_size else ""
    affinity = ""
    if "gpu:" in (view["gres"] or ""):
        affinity = " Slurm detects which cores are near each GPU." if view["detection"] else " GPU detection is off."
    return f"A socket is one {_text(view['socket_means'])}{size}.{affinity}"


def _intent(intent: Mapping[str, Any] | None) -> Iterator[str]:
    if not intent:
        yield "No reason was given."
        return
    yield "\n>\n".join(f"> {_text(line)}" for line in intent["reason"].splitlines() if line.strip())
    yield f"Owner: {_text(intent['owner'] or 'not named')}. Review by: {_text(intent['review_by'] or 'not set')}."


def _declaration(declaration: Mapping[str, Any]) -> Iterator[str]:
    rows = [["`gres.conf` record", _code(record)] for record in declaration["records"]]
    rows += [["Node setting", _code(f"{name}={value}")] for name, value in declaration["settings"].items()]
    for item in declaration["mig_layouts"]:
        gpu = "each GPU" if item["gpu"] == "each" else f"GPU {_text(item['gpu'])}"
        rows.append([f"MIG layout of {gpu}", _text(item["layout"])])
    yield _table(["Part", "Declared"], rows)
    yield "What a node will advertise. This is predicted, not observed."
    yield _views(declaration["predicted_view"])
    if declaration["sbatch"]:
        rows = [[_code(request["options"]), _text(request["gets"])] for request in declaration["sbatch"]]
        yield _table(["`sbatch` options", "The job gets"], rows)


def _source(fact: Mapping[str, Any]) -> str:
    if fact["evidence"] in ("supplied", "unknown"):
        return _text(fact["source"] or "none")
    keys = fact["source"].split()
    names = (next((name for start, name in _SOURCE_NAMES.items() if key.startswith(start)), key) for key in keys)
    return _text("; ".join(dict.fromkeys(names)))


def _evidence(evidence: Mapping[str, Any]) -> Iterator[str]:
    yield "### Checked before deployment"
    yield (
        "The declaration was checked against PCS's documented rules and a model of how Slurm registers a node"
        + (", using these facts. None was read from this group's nodes." if evidence["facts"] else ".")
    )
    if evidence["facts"]:
        yield _table(
            ["Instance type", "Fact", "Value", "Evidence", "Source"],
            (
                [
                    _code(fact["instance_type"]),
                    _text(_FACT_NAMES.get(fact["fact"], fact["fact"])),
                    _text("unknown" if fact["value"] is None else str(fact["value"]).strip("[]")),
                    _text(fact["evidence"]),
                    _source(fact),
                ]
                for fact in evidence["facts"]
            ),
        )
    for title, is_unknown in (("Findings", False), ("Stayed unknown", True)):
        items = [
            f"- {_code(f['rule'])} ({_text(f['severity'])}{', waived' * f['waived']}): {_text(f['message'])}"
            for f in evidence["findings"]
            if (f["severity"] == "unknown") == is_unknown
        ]
        yield f"**{title}:**\n\n" + "\n".join(items) if items else f"**{title}:** nothing."
    waivers = [f"- {_code(waiver['rule'])}: {_text(waiver['reason'])}" for waiver in evidence["waivers"]]
    yield "**Waivers:**\n\n" + "\n".join(waivers) if waivers else "**Waivers:** none."
    if evidence["deploy_check"]:
        yield "Deployment repeats the check against the account's EC2 facts; that result is not in this record."

    yield "### Observed on nodes"
    if not evidence["observations"]:
        yield "Nothing yet. `pcs-preflight record PATH --evidence FILE...` adds boot evidence and allocation notes."
    for seen in evidence["observations"]:
        what = "Boot evidence" if seen["kind"] == "boot" else "Allocation note"
        verdict = {True: "agrees", False: "**does not agree**", None: "is inconclusive"}[seen["agrees"]]
        heading = f"{what} from {_text(seen['node'] or 'an unnamed node')}, {_text(seen['taken_at'])}"
        if seen["is_of_this_version"]:
            yield f"{heading}: {verdict}."
        else:
            version = _code(seen["override_version"] or "unknown")
            yield f"{heading}, is of override version {version} and **proves nothing about this one**."
        yield "\n".join(f"- {_text(line)}" for line in seen["lines"])

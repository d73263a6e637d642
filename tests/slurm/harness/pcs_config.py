"""How PCS is assumed to configure a node. Shares no code with the library, which it is there to test."""

import collections
import re

NODE = "cng-1"
ATTRIBUTES = ["AutoDetect", "Name", "Type", "Count", "Cores", "Links", "Flags", "File", "MultipleFiles"]


def render(case, hw, version):
    """Return (node line, gres.conf lines, GresTypes, Gres)."""
    settings = dict(case["settings"])
    records = list(case["records"])
    cores = hw["cores"]
    automatic = tuple(map(int, version.split(".")[:2])) >= (26, 5)

    sockets, parameters = settings.pop("Sockets", None), settings.pop("Parameters", None)
    if sockets is None and automatic:
        sockets = hw["numa_nodes"]
        parameters = parameters or "numa_node_as_socket"
    words = [f"NodeName={NODE}", f"CPUs={cores}"]
    if sockets is not None:
        if int(sockets) < 1 or cores % int(sockets):
            raise ValueError(f"PCS refuses Sockets={sockets} for {cores} cores")
        words += [f"Sockets={sockets}", f"CoresPerSocket={cores // int(sockets)}", "ThreadsPerCore=1"]
    if parameters:
        words.append(f"Parameters={parameters}")
    words.append(f"RealMemory={settings.pop('RealMemory', hw['memory_mib'] * 95 // 100)}")

    gres = settings.pop("Gres", None)
    gpus = len(hw.get("gpu_numa", []))
    if gpus and not any(r.get("Name", "").lower() == "gpu" or "AutoDetect" in r for r in records):
        default = {"Name": "gpu", "File": f"/dev/nvidia[0-{gpus - 1}]" if gpus > 1 else "/dev/nvidia0"}
        records.insert(0, {"AutoDetect": "full", **default} if automatic else default)
        if not re.search(r"(^|,)gpu(:|,|$)", gres or ""):
            gres = f"gpu:{gpus}" + (f",{gres}" if gres else "")
    if gres:
        words.append(f"Gres={gres}")
    words += [f"{key}={value}" for key, value in settings.items()] + ["State=CLOUD"]

    lines = [" ".join([f"NodeName={NODE}"] + [f"{key}={r[key]}" for key in ATTRIBUTES if key in r]) for r in records]
    names = [entry.split(":")[0] for entry in split_gres(gres)]
    return " ".join(words), lines, list(dict.fromkeys(n for n in names if n)), gres


def split_gres(text):
    return [entry for entry in re.sub(r"\(S:[^)]*\)", "", text or "").split(",") if entry]


def gres_totals(text):
    """{(name, type): count} of a Gres string, leaving out zero counts."""
    totals = collections.Counter()
    for entry in split_gres(text):
        name, *rest = [part for part in entry.split(":") if part != "no_consume"]
        count = re.fullmatch(r"(\d+)(?:([kmgtp])(i?b)?)?", rest[-1].lower()) if rest else None
        value = 1
        if count:
            rest.pop()
            base = 1000 if count[3] == "b" else 1024
            value = int(count[1]) * base ** (" kmgtp".index(count[2] or " "))
        totals[name, ":".join(rest)] += value
    return +totals


def as_declared(declared, registered):
    """Whether the node advertises what Gres declared. mps and shard take on their GPU's type."""
    wanted, found = gres_totals(declared), collections.Counter()
    for (name, kind), count in gres_totals(registered).items():
        found[name, "" if name in ("mps", "shard") and (name, "") in wanted else kind] += count
    return wanted == found

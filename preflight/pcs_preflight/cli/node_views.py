"""What Slurm will see on a node, in words."""

from ..declaration.gres import render_gres
from ..slurm import NodeView

UNKNOWN = "unknown"


def view_in_words(view: NodeView) -> dict[str, str]:
    return {
        "CPUs": str(view.cpus or UNKNOWN),
        "Sockets": str(view.sockets or UNKNOWN),
        "A socket is": view.socket_means or UNKNOWN,
        "RealMemory": f"{view.memory_mib} MiB" if view.memory_mib else UNKNOWN,
        "Gres": UNKNOWN if view.gres is None else render_gres(view.gres) or "none",
        "GPU detection": view.detection or "off",
    }

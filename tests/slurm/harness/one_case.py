"""Runs one case. It is the first process of private namespaces, and reads its job from standard input."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from .instance import build_instance, enter_slurm, put, synthetic_topology
from .pcs_config import NODE, as_declared, gres_totals, render, split_gres

REGISTER_TIMEOUT_S = 120  # slurmd waits about 20 s for a missing device file.
SETTLE_S = 0.5

# Logged whatever is declared, because of how the harness runs the daemons.
HARNESS_NOISE = re.compile(
    "|".join(
        [
            r"Could not open (node|job|reservation|trigger) state file",
            r"NOTE: Trying backup state save file",
            r"No (node|job|reservation|trigger) state file",
            r"Core limit is only",
            r"High latency for \d+ calls to gettimeofday",  # a busy test machine
            r"cannot create (http|url)_parser context",  # an installation without the HTTP plugins
            r"Limited MemSpecLimit support",  # no cgroups here
        ]
    )
)
# Logged by the controller for correct AutoDetect declarations too, PCS's own default included.
EXPECTED = re.compile(r"slurmctld: (error: Cannot use AutoDetect on cloud|warning: Ignoring file-less GPU)")


def write_configuration(work, noop, plugins, node_line, gres_lines, gres_types):
    for name in ("state", "spool"):
        (work / name).mkdir()
    put(work / "gres.conf", "".join(f"{line}\n" for line in gres_lines))
    put(work / "cgroup.conf", "CgroupPlugin=disabled\n")
    put(
        work / "slurm.conf",
        "\n".join(
            [
                "ClusterName=oracle",
                "SlurmctldHost=localhost(127.0.0.1)",
                "SlurmUser=root",
                "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny",
                "AuthType=auth/none",
                "CredType=cred/none",
                f"PluginDir={plugins}",
                "ProctrackType=proctrack/pgid",
                "PriorityType=priority/basic",
                "SchedulerType=sched/builtin",
                "SelectType=select/cons_tres",
                "SelectTypeParameters=CR_CPU_Memory",
                f"StateSaveLocation={work}/state",
                f"SlurmdSpoolDir={work}/spool",
                f"SlurmctldPidFile={work}/slurmctld.pid",
                f"SlurmdPidFile={work}/slurmd.pid",
                f"SlurmctldLogFile={work}/slurmctld.file.log",
                f"SlurmdLogFile={work}/slurmd.file.log",
                "SlurmctldDebug=verbose",
                "SlurmdDebug=verbose",
                "MessageTimeout=30",
                f"MailProg={noop}",
                f"ResumeProgram={noop}",
                f"SuspendProgram={noop}",
                "SuspendTime=3600",
                "SuspendTimeout=1",
                "ResumeTimeout=1800",
                "SlurmctldParameters=power_save_interval=1",
                *([f"GresTypes={','.join(gres_types)}"] if gres_types else []),
                node_line.replace(" ", " NodeAddr=127.0.0.1 ", 1),
                f"PartitionName=queue Nodes={NODE} Default=YES",
                "",
            ]
        ),
    )


def log_lines(work, daemon):
    path = work / f"{daemon}.log"
    text = path.read_text(errors="replace").replace(f"{work}/", "") if path.exists() else ""
    return [re.sub(rf"^(\[[^\]]*\] |{daemon}(-wlm)?: )+", "", line).rstrip() for line in text.splitlines()]


class Slurm:
    def __init__(self, prefix, work):
        self.program, self.plugins = enter_slurm(prefix)
        self.work = work
        self.env = {"SLURM_CONF": str(work / "slurm.conf"), "PATH": "/usr/bin:/bin"}

    def client(self, name, *args):
        return subprocess.run([self.program(name), *args], env=self.env, capture_output=True, text=True, timeout=60)

    def daemon(self, name, *args, **env):
        with open(self.work / f"{name}.log", "a") as log:
            return subprocess.Popen(
                [self.program(name), "-D", *args],
                env=self.env | env,
                cwd=self.work,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def controller_logs(self, line, *daemons):
        """Waits for the line while the daemons live."""
        deadline = time.monotonic() + REGISTER_TIMEOUT_S
        while all(daemon.poll() is None for daemon in daemons):
            if line in log_lines(self.work, "slurmctld"):
                return True
            if time.monotonic() > deadline:
                raise RuntimeError(f"the daemons neither exited nor logged {line!r}")
            time.sleep(0.1)
        return False

    def show_node(self):
        text = self.client("scontrol", "show", "node", NODE).stdout
        reason = re.search(r"(?m)^\s*Reason=(.*?)( \[\w+@[^\]]*\])?$", text)
        return dict(re.findall(r"(\w+)=(\S*)", text)) | {"Reason": reason and reason[1]}

    def complaints(self):
        lines = (
            f"{name}: {line}"
            for name in ("slurmctld", "slurmd")
            for line in log_lines(self.work, name)
            if re.match(r"(fatal|error|warning): ", line)
        )
        return [m for m in dict.fromkeys(lines) if not HARNESS_NOISE.search(m) and not EXPECTED.search(m)]

    def places_jobs(self, gres):
        """Whether a plain job, and one asking for each declared resource, would be placed. Runs nothing."""
        requests = [
            ":".join(filter(None, [name, kind, str(1 if name in ("mps", "shard") else count)]))
            for (name, kind), count in gres_totals(gres).items()
        ]
        return all(
            self.client("sbatch", "--test-only", "--mem=1", f"--gres={request}", "--wrap=true").returncode == 0
            for request in ["none", *requests]
        )


def controller_without_autodetect(work, gres_lines):
    kept = [re.sub(r" AutoDetect=\S+", "", line) for line in gres_lines if " Name=" in line]
    put(work / "controller/gres.conf", "".join(f"{line}\n" for line in kept))
    for name in ("slurm.conf", "cgroup.conf"):
        put(work / "controller" / name, (work / name).read_text())
    return {"SLURM_CONF": str(work / "controller/slurm.conf")}


def run_case(job):
    case, hw, work, shims = job["case"], job["hardware"], Path(job["work"]), Path(job["shims"])
    build_instance(hw, case.get("mig"), work)
    slurm = Slurm(Path(job["prefix"]), work)
    version = slurm.client("slurmd", "-V").stdout.split()[-1]
    node_line, gres_lines, gres_types, gres = render(case, hw, version)
    write_configuration(work, shims / "noop", slurm.plugins, node_line, gres_lines, gres_types)

    def verdict(outcome, **more):
        return {"version": version[:5], "outcome": outcome, "log": slurm.complaints()[:6], **more}

    env = {} if case.get("controller_detects", True) else controller_without_autodetect(work, gres_lines)
    slurmctld = slurm.daemon("slurmctld", "-i", **env)
    if not slurm.controller_logs("Running as primary controller", slurmctld):
        return verdict("slurmctld_fatal")
    slurmd = slurm.daemon(
        "slurmd",
        "-N",
        NODE,
        "-d",
        slurm.program("slurmstepd"),
        HWLOC_SYNTHETIC=synthetic_topology(hw),
        LD_PRELOAD=str(shims / "standin_host.so"),
        ORACLE_GPUS=str(work / "gpus"),
        ORACLE_CPUS=str(hw["cores"]),
        ORACLE_MEMORY_MIB=str(hw["visible_memory_mib"]),
        **({"LD_LIBRARY_PATH": str(shims)} if hw.get("gpu_numa") else {}),
    )
    slurm.controller_logs(f"Node {NODE} now responding", slurmctld, slurmd)
    time.sleep(SETTLE_S)
    if slurmctld.poll() is not None or slurmd.poll() is not None:
        return verdict("slurmd_fatal" if slurmctld.poll() is None else "slurmctld_fatal")

    node = slurm.show_node()
    if re.search("DRAIN|INVALID_REG|DOWN", node["State"]):
        return verdict("drained", reason=node["Reason"])
    registered = "" if node["Gres"] == "(null)" else node["Gres"]
    advertised = {entry.split(":")[0] for entry in split_gres(registered)}
    is_healthy = (
        not slurm.complaints()
        and as_declared(gres, registered)
        and all(r.get("Name", "gpu" if "AutoDetect" in r else "") in advertised for r in case["records"])
        and slurm.places_jobs(gres)
    )
    return verdict("healthy" if is_healthy else "degraded", gres=registered)


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit("refusing to run outside a private PID namespace")
    print(json.dumps(run_case(json.load(sys.stdin))))

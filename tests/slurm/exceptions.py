"""Every recorded case whose verdict is not the plain one for its outcome, and why. Model-labelled."""

REFUSED = "PCS refuses it"
FALSE_CLAIM = "it claims hardware that is not there"
NONSENSE = "it is nonsense that Slurm happens to swallow"
NODE_STATE = "it depends on the node's state"
FACT_MISSING = "the catalog lacks the fact"

# case id, with @version where only one is meant: (our verdict, the kind of reason, the reason)
_TABLE = [
    ("count-24 custom-05", "error", REFUSED, "Gres is above the record's count"),
    ("count-32", "error", REFUSED, "Count=K is 0, and Gres offers 1"),
    ("custom-09 shared-46", "error", REFUSED, "Gres names a resource that has no record"),
    ("cpu-14@25.11", "error", REFUSED, "l3cache_as_socket without Sockets"),
    ("file-27 file-28", "error", FALSE_CLAIM, "/dev/nvidiactl and /dev/null are offered as GPUs"),
    ("type-06 type-15 type-28", "error", FALSE_CLAIM, "the type is another GPU model's name"),
    ("cpu-21", "error", FALSE_CLAIM, "4 sockets on 2 packages; config_overrides only hides the log line"),
    ("mem-05", "error", FALSE_CLAIM, "RealMemory is above the advertised size"),
    ("mem-03 mem-04 mem-15 mem-17", "warning", FALSE_CLAIM, "RealMemory is above what the kernel has"),
    (
        "cores-01 cores-02 cores-04 cores-05 cores-08 cores-22 cores-35 cores-42 gputopo-42@26.05",
        "warning",
        FALSE_CLAIM,
        "half of the GPUs are far from the cores that the record names",
    ),
    (
        "mig-31 mig-44 mig-30@25.11 mig-45",
        "warning",
        FALSE_CLAIM,
        "partitioned GPUs are offered as whole ones",
    ),
    ("detect-15 detect-16", "warning", NONSENSE, "another maker's detection on NVIDIA GPUs"),
    (
        "detect-38 detect-39 cores-50 cores-57 flags-23 flags-24",
        "warning",
        NONSENSE,
        "attributes on a record without Name",
    ),
    (
        "flags-11@25.11 flags-15@25.11 flags-16 flags-17 flags-18 cpu-19",
        "warning",
        NONSENSE,
        "a word that Slurm does not know",
    ),
    ("spec-12 spec-13 spec-16 spec-17", "warning", NONSENSE, "a malformed CpuSpecList"),
    ("mem-08 count-28", "warning", NONSENSE, "1 MiB of memory, or a resource that counts 0"),
    ("mig-26 mig-27", "unknown", NODE_STATE, "possible MIG totals, on a node that nothing partitioned"),
    ("mig-28", "pass", NODE_STATE, "MIG mode was left on, with no instances"),
    ("gputopo-13", "unknown", FACT_MISSING, "p5.48xlarge's L3 count"),
]
EXCEPTIONS = {name: (verdict, kind, why) for names, verdict, kind, why in _TABLE for name in names.split()}


def exception_for(case):
    return EXCEPTIONS.get(case["id"]) or EXCEPTIONS.get(f"{case['id']}@{case['version']}")

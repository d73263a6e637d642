"""A seeded generator of declarations: mostly true ones, each with a chance of slips."""

import itertools
import random
from collections import Counter

from pcs_preflight.hardware import catalog_hardware
from pcs_preflight.hardware.gpu_names import detected_name
from pcs_preflight.hardware.mig import full_layouts, mig_models

TYPES = (
    "p4d.24xlarge p4d.24xlarge p4de.24xlarge p5.48xlarge p5en.48xlarge p6-b200.48xlarge p3dn.24xlarge "
    "g7e.48xlarge g7e.12xlarge g7e.2xlarge g6e.48xlarge g6e.24xlarge g6.48xlarge g6.xlarge g6f.large "
    "g5.48xlarge g5.12xlarge g5g.16xlarge g4dn.12xlarge g4dn.xlarge "
    "hpc6a.48xlarge hpc7a.24xlarge hpc8a.96xlarge c8i.48xlarge c6a.8xlarge t3.micro"
)


def random_declarations(seed, count):
    return [{"id": f"{seed}-{n}", **_Draw(random.Random(f"{seed}-{n}")).case()} for n in range(count)]


def _files(first, last):
    return f"/dev/nvidia[{first}-{last}]" if last > first else f"/dev/nvidia{first}"


class _Draw:
    def __init__(self, rng):
        self.rng, self.pick = rng, rng.choice
        self.hw = catalog_hardware(rng.choice(TYPES.split()))
        self.records, self.entries, self.settings, self.mig = [], [], {}, None

    def chance(self, probability):
        return self.rng.random() < probability

    def slip(self, right, *wrong, probability=0.12):
        return self.pick(wrong) if self.chance(probability) else right

    def case(self):
        if self.hw.gpu_count and self.chance(0.9):
            model = mig_models().get(self.hw.mig_model)
            self.partitioned(model) if model and self.chance(0.4) else self.whole_gpus()
        for name in ("shard", "mps"):
            if self.chance(0.18 if self.hw.gpu_count else 0.02):
                self.shared(name)
        if self.chance(0.2 if self.hw.gpu_count else 0.6):
            self.custom()
        self.node_settings()
        self.rng.shuffle(self.entries)
        if self.chance(0.3):
            self.rng.shuffle(self.records)
        if self.entries and self.chance(0.98):
            self.settings["Gres"] = ",".join(self.entries)
        mig = {"mig": self.mig} if self.mig else {}
        return {"type": self.hw.instance_type, "records": self.records, "settings": self.settings, **mig}

    def entry(self, name, kind, count):
        fields = [name, kind, self.slip(None, "no_consume", probability=0.04), count]
        self.entries.append(":".join(str(field) for field in fields if field is not None))

    def record(self, **attributes):
        self.records.append({key: str(value) for key, value in attributes.items() if value is not None})

    def gpu_type(self):
        name = detected_name(self.hw.gpu_name)
        own = self.pick([None, None, name, self.pick(name.split("_")), name.split("_")[1].upper()])
        return self.slip(own, "a100", "h100", "big", name.replace("_", "-"), probability=0.08)

    def cores(self):
        total = self.hw.cores
        size = total // self.pick([1, self.hw.numa_nodes, self.hw.numa_nodes, self.hw.l3_caches or 1])
        first = size * self.rng.randrange(total // size)
        return self.slip(f"{first}-{first + size - 1}", f"0-{total}", "0", f"0-{total // 3}", probability=0.2)

    def links(self, own):
        size = max(self.slip(self.hw.gpu_count, self.hw.gpu_count + 1, 2), own + 1)
        return ",".join("-1" if gpu == own else self.slip("0", "2", probability=0.03) for gpu in range(size))

    def whole_gpus(self):
        gpus, kind = self.hw.gpu_count, self.gpu_type()
        method = self.slip(self.pick([None, "nvml", "nvml", "full", "nvidia"]), "off", "rsmi", "NVML", "cuda")
        count = self.slip(gpus, max(gpus // 2, 1), max(gpus - 1, 1), gpus + 1, probability=0.2)
        if method and self.chance(0.3):
            self.record(AutoDetect=method)
        else:
            has_files = self.chance(0.75 if method else 0.97)
            cuts = [0, count // 2, count] if count > 1 and self.chance(0.25) else [0, count]
            flags = self.slip(None, "nvidia_gpu_env", "no_gpu_env", "explicit", "env_uuid", "CountOnly")
            for first, end in itertools.pairwise(cuts):
                key = self.slip("File", "MultipleFiles", probability=0.04)
                self.record(
                    AutoDetect=method if first == 0 else self.pick([None, method]),
                    Name="gpu",
                    Type=self.slip(kind, None, self.gpu_type()),
                    Count=self.slip(None, end - first, end - first, 1, probability=0.2),
                    Cores=self.cores() if self.chance(0.22) else None,
                    Links=self.links(first) if self.chance(0.1) else None,
                    Flags=self.slip(flags, None, "opencl_env", "explicit", probability=0.1),
                    **({key: _files(first, end - 1)} if has_files else {}),
                )
        count = self.slip(count, 0, 1, count + 1, max(count - 1, 0))
        if count > 1 and self.chance(0.06):
            self.entry("gpu", self.gpu_type(), 1)
            count -= 1
        self.entry("gpu", kind, count)

    def partitioned(self, model):
        def layout():
            full = list(self.pick(full_layouts(model, [p.name for p in model.profiles if p.name.endswith("gfx")])))
            return self.slip(full, full[:1], full[:-1] or full)

        gpus, one, other = self.hw.gpu_count, layout(), self.pick([None, None, layout()])
        self.mig = [one] * gpus if self.chance(0.5) else [one] + [self.pick([one, other]) for _ in range(gpus - 1)]
        self.record(AutoDetect=self.slip("nvml", "full", "full", "nvidia"), Name=self.slip(None, "gpu"))
        totals = Counter(profile for profiles in self.mig for profile in profiles or [None])
        if self.chance(0.1):
            self.entry("gpu", self.gpu_type(), self.slip(totals.total(), gpus, gpus - 1))
            return
        for profile, count in totals.items():
            kind = profile and self.slip(profile, profile[:2], profile.upper(), detected_name(model.gpu_name, profile))
            if self.chance(0.95):
                self.entry("gpu", kind or self.gpu_type() or "nvidia", self.slip(count, count + 1, count - 1, 1))

    def shared(self, name):
        gpus = self.hw.gpu_count or 1
        total = self.slip(gpus * self.pick([2, 8, 100]), 3, gpus * 4 + 1)
        gpu_types = [entry.split(":")[1] for entry in self.entries if entry.startswith("gpu:") and entry.count(":") > 1]
        kind = self.slip(None, "small", *gpu_types * 3, probability=0.2)
        self.record(
            Name=name,
            Type=self.pick([None, kind]),
            Count=self.slip(total, None, total * 2, probability=0.08),
            File=self.slip(
                None, _files(0, gpus - 1), _files(0, gpus - 1), _files(gpus // 2, gpus - 1), probability=0.3
            ),
            Flags=self.slip(None, "one_sharing", "all_sharing", "CountOnly"),
            Cores=self.cores() if self.chance(0.04) else None,
        )
        self.entry(name, kind, self.slip(total, total - 1, total // 2, total + 1, 0))

    def custom(self):
        name = self.slip(self.pick(["lic", "scratch", "efa", "nic"]), "LIC", "gpus", probability=0.05)
        devices = self.hw.efa_interfaces if name in ("efa", "nic") and self.chance(0.7) else 0
        for kind in self.pick([[None], [None], ["a"], ["a", "b"]][: 3 if devices else 4]):
            count = devices or self.slip(self.pick([1, 4, "4K", "2G", "3KB"]), "1.5", 0)
            self.record(
                Name=name,
                Type=self.slip(kind, None, "a", "A", probability=0.08),
                Count=None if devices else count,
                File=f"/dev/infiniband/uverbs[0-{devices - 1}]" if devices else None,
                Flags=self.slip(None, "CountOnly", "explicit", probability=0.4),
                Cores=self.cores() if self.chance(0.15) else None,
                Links=self.slip(None, "-1", "-1,0,0", probability=0.05),
            )
            self.entry(self.slip(name, name.lower(), probability=0.3), kind, self.slip(count, 1, 0, 5))

    def node_settings(self):
        hw = self.hw
        if self.chance(0.35):
            right, parameter = self.pick(
                [
                    (hw.numa_nodes, "numa_node_as_socket"),
                    (hw.l3_caches, "l3cache_as_socket"),
                    (hw.packages, None),
                ]
            )
            divisors = [n for n in range(1, hw.cores + 1) if hw.cores % n == 0]
            self.settings["Sockets"] = str(self.slip(right or hw.numa_nodes, hw.cores, *divisors[:4], probability=0.25))
            self.settings |= {"Parameters": parameter} if parameter else {}
        if self.chance(0.12):
            kernel = hw.os_memory_mib or hw.memory_mib
            sizes = [kernel * 9 // 10, kernel, kernel * 10 // 9 + 1, hw.memory_mib, f"{kernel // 1100}K"]
            self.settings["RealMemory"] = str(self.pick(sizes))
        if self.chance(0.08):
            self.settings["MemSpecLimit"] = str(self.slip(256, hw.memory_mib, "1G", probability=0.3))
        if self.chance(0.1):
            self.settings["CpuSpecList"] = self.slip("0", self.cores(), str(hw.cores), probability=0.5)

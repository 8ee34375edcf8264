"""What Slurm or a container allows this process, by cgroup v1 or v2."""

import functools
import math
import os
from pathlib import Path

ROOT, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _settings(controller: str, *names: str) -> list[list[str]]:
    """The words of the named files, in this process's group and in each group above it."""
    found = []
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers == "" or controller in controllers.split(","):
            group = ROOT / controllers / path.lstrip("/")
            for folder in (group, *group.parents):
                files = [folder / name for name in names if (folder / name).exists()]
                found.append([word for file in files for word in file.read_text().split()])
    return [words for words in found if words and words[0] not in ("max", "-1")]


def memory_limit() -> float:
    limits = _settings("memory", "memory.max", "memory.limit_in_bytes")
    return min((int(words[0]) for words in limits), default=math.inf)


@functools.cache
def core_limit() -> float:
    """A quota is not seen in the affinity mask, and nor is a Slurm allocation without binding."""
    quotas = _settings("cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    limits = [math.ceil(int(quota) / int(period)) for quota, period in quotas]
    return min([*limits, float(os.environ.get("SLURM_CPUS_PER_TASK") or math.inf)])

"""Timing, and a row of a benchmark table."""

import importlib
import importlib.util
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HEADER = "| work | gpu_cd | fastest peer | ratio | goal |\n| --- | ---: | --- | ---: | --- |"


def optional(name: str) -> Any:
    """A peer's module, or None where it is not installed."""
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def once(call: Callable[[], Any]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def seconds(call: Callable[[], Any], items: int = 1, budget: float = 0.3) -> float:
    """The median time for one item, after a warm-up. A GPU call must wait for its result."""
    first = once(call)
    times = [once(call)]
    while first < 10 * budget and (len(times) < 3 or sum(times) < budget):
        times.append(once(call))
    return statistics.median(times) / items


def peak_memory() -> int:
    """This process's own peak, in bytes. getrusage may report its parent's."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) << 10


def duration(value: float) -> str:
    unit, scale = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{value * scale:.3g}'):g} {unit}"


@dataclass
class Row:
    work: str
    ours: Any  # seconds, or None if the row has only its note
    peers: dict[str, float] = field(default_factory=dict)
    ratio_goal: float | None = None
    time_goal: float | None = None
    capped: bool = False  # the peer was stopped, so its time and the ratio are lower bounds
    note: str = ""

    def __str__(self) -> str:
        peer = ratio = ""
        goals = []
        if self.peers:
            name, theirs = min(self.peers.items(), key=lambda item: item[1])
            over, times = "over " * self.capped, theirs / self.ours
            peer = f"{name}, {over}{duration(theirs)}"
            ratio = f"{over}{times:,.{0 if times >= 10 else 1 if times >= 2 else 2}f}x"
            if self.ratio_goal:
                verdict = "" if times >= self.ratio_goal else " **missed**"
                goals.append(f"{self.ratio_goal:,g}x{verdict}")
        if self.time_goal:
            verdict = "" if self.ours <= self.time_goal else " **missed**"
            goals.append(duration(self.time_goal) + verdict)
        goal = "; ".join(filter(None, [*goals, self.note]))
        ours = duration(self.ours) if self.ours else ""
        return f"| {self.work} | {ours} | {peer} | {ratio} | {goal} |"

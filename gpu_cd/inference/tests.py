"""Tests by name: a single statistic, or several combined by Bonferroni's rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpu_cd.errors import unknown
from gpu_cd.statistics import STATISTICS, Statistic
from gpu_cd.statistics.registry import resolve_options

Parts = list[tuple[str, dict[str, Any]]]  # statistics, each with options that it overrides


@dataclass(frozen=True)
class Measure:
    """A statistic with all its options fixed."""

    statistic: Statistic
    options: tuple[tuple[str, Any], ...] = ()


EDGES = Measure(STATISTICS["total_degree"])


def default_sizes(N: int) -> tuple[int, ...]:
    """A ladder of sizes that the exact scan reaches in milliseconds, whatever the density."""
    reach = 16 if N <= 50 else 12 if N <= 120 else 10 if N <= 250 else 8 if N <= 600 else 6
    return tuple(n for n in (3, 4, 5, 6, 8, 10, 12, 16) if n <= min(reach, N / 2)) or (min(2, N),)


def _adaptive_scan(N: int, options: dict[str, Any]) -> Parts:
    return [("scan", {"n": n}) for n in options.get("sizes") or default_sizes(N)]


COMBINATIONS: dict[str, Callable[[int, dict[str, Any]], Parts]] = {
    "adaptive_scan": _adaptive_scan,  # section 3.5
    "combined": lambda N, options: [("total_degree", {}), ("scan", {})],  # 3.4
    "combined_unknown_p0": lambda N, options: [("degree_variance", {}), ("scan", {})],  # 4.4
}
ALWAYS_ESTIMATES_P0 = {"combined_unknown_p0"}
NEEDS_P0 = {"total_degree", "combined", "likelihood_ratio"}


def checked_name(name: Any) -> str:
    if not isinstance(name, str) or not (name in STATISTICS or name in COMBINATIONS):
        raise unknown("test", name, [*STATISTICS, *COMBINATIONS])
    return name


def measures(name: str, N: int, options: dict[str, Any]) -> tuple[Measure, ...]:
    """What the test `name` computes on each graph. `options` are already checked."""
    parts = COMBINATIONS[name](N, options) if name in COMBINATIONS else [(name, {})]
    return tuple(
        Measure(
            STATISTICS[part], tuple(resolve_options(STATISTICS[part], N, options | own).items())
        )
        for part, own in parts
    )

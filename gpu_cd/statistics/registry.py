"""Statistics by name."""

import inspect
from typing import Any

from gpu_cd.errors import InputError, probability, unknown, whole_number
from gpu_cd.graphs import as_batch
from gpu_cd.statistics.statistic import Result, Statistic

STATISTICS: dict[str, Statistic] = {}

# Options that any statistic accepts, and ignores if it has no use for them.
COMMON_OPTIONS = {
    "n": lambda value: whole_number("n", value, 1),
    "p0": lambda value: probability("p0", value),
    "tol": lambda value: probability("tol", value, strict=True),
}


def register_statistic(statistic: Statistic) -> None:
    """Make a statistic known to `compute`, `power` and sweeps."""
    STATISTICS[statistic.name] = statistic


def find_statistic(name: str) -> Statistic:
    if not isinstance(name, str) or name not in STATISTICS:
        raise unknown("test", name, STATISTICS)
    return STATISTICS[name]


def resolve_options(statistic: Statistic, N: int, given: dict[str, Any]) -> dict[str, Any]:
    """All of the statistic's options, checked, with defaults for those absent or None."""
    options = dict(statistic.options)
    for key, value in given.items():
        if key not in options and key not in COMMON_OPTIONS:
            raise unknown(f"option of {statistic.name}", key, {**COMMON_OPTIONS, **options})
        if value is not None:
            checked = COMMON_OPTIONS[key](value) if key in COMMON_OPTIONS else value
            if key in options:
                options[key] = checked
    for key, value in options.items():
        if value is inspect.Parameter.empty:
            raise InputError(f"{statistic.name} needs a value for {key}")
    if (options.get("n") or 0) > N:
        raise InputError(f"n={options['n']} exceeds the graph's {N} nodes")
    return options


def compute(name: str, graphs: Any, **options: Any) -> Result:
    """The statistic `name` of each graph in a batch, or of a single graph."""
    statistic, batch = find_statistic(name), as_batch(graphs)
    return statistic(batch, **resolve_options(statistic, batch.N, options))

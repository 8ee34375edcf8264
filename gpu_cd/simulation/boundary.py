"""A study of boundaries, and its table."""

import dataclasses
import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gpu_cd.errors import InputError, probability, unknown
from gpu_cd.simulation.boundary_search import Probe, Search
from gpu_cd.simulation.study import Described, Study

COLUMNS = [
    *("test", "level", "replicates", "over", "target", "boundary", "boundary_low", "boundary_high"),
    *("graphs", "p0_known", "seed", "options"),
]


@dataclass(frozen=True, eq=False)
class BoundaryStudy(Described):
    powers: Study  # its cells hold the searched parameter at a value that is never used
    over: str
    target: float
    between: tuple[float, float] | None

    @classmethod
    def checked(cls, powers: Study, over: Any, target: Any, between: Any) -> "BoundaryStudy":
        if over not in ("p1", "n"):
            raise unknown("boundary parameter", over, ("p1", "n"))
        if powers.precision is not None:
            raise InputError("a boundary's accuracy is set by replicates, not by precision")
        if not powers.level < probability("the boundary's power", target, strict=True):
            raise InputError(f"the boundary's power must exceed the level, not be {target}")
        if between is not None:
            between = tuple(between) if isinstance(between, list | tuple) else ()
            numeric = all(isinstance(end, int | float) for end in between)
            least, most = (1, math.inf) if over == "n" else (0, 1)
            if not (len(between) == 2 and numeric and least <= between[0] < between[1] <= most):
                raise InputError(f"the boundary's range must be [least, greatest] values of {over}")
        for cell in powers.cells:
            if not {over, "p0"} <= cell.parameters.keys():
                raise InputError(f"a boundary needs a model with p0 and {over}, not {cell.name}")
        cells = (
            dataclasses.replace(cell, **unused(over, cell.parameters)) for cell in powers.cells
        )
        powers = dataclasses.replace(powers, cells=tuple(dict.fromkeys(cells)))
        return cls(powers, over, float(target), between)

    def describe(self) -> dict[str, Any]:
        own = {"over": self.over, "target": self.target, "between": self.between}
        return self.powers.describe() | {"boundary": own}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "BoundaryStudy":
        powers = {key: value for key, value in description.items() if key != "boundary"}
        return cls.checked(Study.from_description(powers), **description["boundary"])

    @functools.cached_property
    def _plan(self) -> tuple[list[Search], list[str]]:
        own = functools.partial(Search, self.powers, self.over, self.target, self.between)
        return [own(each.cell, each.test) for each in self.powers.trials], self.powers.skipped


def unused(over: Any, parameters: dict[str, Any]) -> dict[str, Any]:
    """A value for the searched parameter with which a cell is possible, if it ever is."""
    return {"p1": parameters.get("p0")} if over == "p1" else {"n": 1} if over == "n" else {}


class Unfinished(Exception):
    """A search whose next cell has not been simulated."""


def boundary_table(studies: Iterable[BoundaryStudy], probe: Probe) -> pd.DataFrame:
    rows = []
    parameters: dict[str, Any] = {}
    for study in studies:
        for search, trial in zip(study.trials, study.powers.trials, strict=True):
            try:
                found = search.locate(probe)
            except Unfinished:
                continue
            held = {
                key: value for key, value in search.cell.parameters.items() if key != study.over
            }
            own = {name: getattr(trial, name) for name in COLUMNS if hasattr(trial, name)}
            rows.append(held | own | found | {"over": study.over, "target": study.target})
            parameters |= held
    table = pd.DataFrame(rows, columns=[*parameters, *COLUMNS]).drop_duplicates()
    return table.sort_values(["over", "target", *parameters], kind="stable", ignore_index=True)

"""What the tests found in a network: its p-value, its community, and what to conclude."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gpu_cd.detection.evidence import Evidence, corrected, strongest
from gpu_cd.detection.plan import Plan
from gpu_cd.graphs.batch import pair_count
from gpu_cd.graphs.network import Network
from gpu_cd.solvers.corrected_scan import log_ratio, set_costs


class Community(NamedTuple):
    test: str
    members: np.ndarray  # (N,) bool
    p_value: float  # of its test, corrected for all of them
    edges: int
    density: float
    density_elsewhere: float  # of all other pairs


@dataclass(frozen=True, eq=False)
class Detection:
    network: Network
    plan: Plan
    evidence: dict[str, list[Evidence]]  # by test
    replicates: int
    seed: int
    level: float

    @cached_property
    def _family(self) -> list[Evidence]:
        return list(dict.fromkeys(each for parts in self.evidence.values() for each in parts))

    @cached_property
    def p_value(self) -> float:
        return corrected(self._family, self._family)

    def _merit(self, members: np.ndarray) -> float:
        """A set's log-likelihood ratio against the null, less the cost of choosing it."""
        N, size, edges = self.network.num_nodes, int(members.sum()), self.network.edges
        inside, total = int(members[edges].all(axis=0).sum()), edges.shape[1]
        if self.plan.null.name == "degree":
            degrees = np.bincount(edges.ravel(), minlength=N).astype(float)
            own = degrees[members]
            gain = log_ratio(inside, own.sum(), own @ own, 2 * total, degrees @ degrees)
        else:
            pairs, p = max(1, pair_count(size)), self.plan.null.density
            gain = special.rel_entr([inside, pairs - inside], [pairs * p, pairs * (1 - p)]).sum()
        return min(gain, 1e300) - set_costs(N, size)[-1]

    def _shown(self, parts: list[Evidence]) -> Evidence:
        """The most significant part. Of equal ones that find a set, that with the likeliest set."""
        best = strongest(parts)
        equal = [each for each in parts if each.p_values[0] == best.p_values[0]]
        sets = [each for each in equal if each.members is not None]
        return max(sets, key=lambda each: self._merit(each.members), default=best)  # type: ignore[arg-type]

    @cached_property
    def shown(self) -> dict[str, Evidence]:
        return {test: self._shown(parts) for test, parts in self.evidence.items()}

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "test": test,
                "statistic": float(part.lower[0]),
                "p_value": corrected(self.evidence[test], self.evidence[test]),
                "p_corrected": corrected(self.evidence[test], self._family),
                "margin": part.margin,
                "members": [] if part.members is None else self.network.named(part.members),
                "exact": all(each.exact for each in self.evidence[test]),
            }
            for test, part in self.shown.items()
        ]

    @cached_property
    def community(self) -> Community | None:
        """The likeliest set among those of the significant tests; failing that, of any test."""
        sets = [
            (row["test"], part.members, row["p_corrected"])
            for row, part in zip(self.rows, self.shown.values(), strict=True)
            if part.members is not None and row["test"] != "largest_component"
        ]
        if not sets:
            return None
        test, members, p = max(sets, key=lambda each: (each[2] <= self.level, self._merit(each[1])))
        inside, pairs = (
            int(members[self.network.edges].all(axis=0).sum()),
            pair_count(int(members.sum())),
        )
        others = pair_count(self.network.num_nodes) - pairs
        elsewhere = (self.network.num_edges - inside) / others if others else math.nan
        return Community(test, members, p, inside, inside / max(1, pairs), elsewhere)

    @property
    def found(self) -> bool:
        """Whether `community` is itself significant."""
        return self.community is not None and self.community.p_value <= self.level

    @cached_property
    def conclusion(self) -> str:
        graphs, p = f"random graphs with {self.plan.description}", f"p = {self.p_value:.3g}"
        if all(each.constant for each in self._family):
            return f"Nothing can be concluded: the tests give one value on all {graphs} ({p})."
        if self.p_value > self.level:
            return f"There is no evidence of a community: the network resembles {graphs} ({p})."
        hubs = " Hubs alone can cause this; the degree null allows for them."
        caution = "" if self.plan.null.name == "degree" else hubs
        if self.community and self.found:
            return (
                f"The network holds a community: {self.community.members.sum():,} nodes are more "
                f"closely linked than chance allows in {graphs} ({p}).{caution}"
            )
        searched = "no one set stands out" if self.community else "no test looked for its members"
        return f"The network has more structure than {graphs} ({p}), but {searched}.{caution}"

    def summary(self) -> dict[str, Any]:
        """Everything but the tests' rows, in plain types."""
        community = self.community and self.community._asdict() | {
            "members": self.network.named(self.community.members),
            "significant": self.found,
        }
        return {
            "nodes": self.network.num_nodes,
            "edges": self.network.num_edges,
            "null": self.plan.null.name,
            "p_value": self.p_value,
            "conclusion": self.conclusion,
            "community": community,
            "left_out": self.plan.left_out,
            "replicates": self.replicates,
            "seed": self.seed,
            "level": self.level,
            "notes": list(self.network.notes),
        }

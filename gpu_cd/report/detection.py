"""A detection for the terminal, a script, a spreadsheet and a browser."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpu_cd.detection import Detection
from gpu_cd.errors import printable
from gpu_cd.report import page
from gpu_cd.report.terminal import print_columns, print_labels
from gpu_cd.report.text import short

MOST_SHOWN = 60  # members of a set that is not significant


@dataclass(frozen=True)
class DetectionView:
    found: Detection

    def record(self) -> dict[str, Any]:
        return self.found.summary() | {"tests": self.found.rows}

    def _members(self) -> np.ndarray:
        community = self.found.community
        return community.members if community else np.zeros(self.found.network.num_nodes, bool)

    def nodes(self) -> pd.DataFrame:
        members = self._members() & self.found.found
        return pd.DataFrame({"node": self.found.network.labels, "in_community": members})

    def _title(self, name: str) -> str:
        found = self.found
        nulls = f"{found.replicates:,} random graphs with {found.plan.description}"
        return f"{name}: {found.network.describe()}, against {nulls}"

    def _table(self) -> pd.DataFrame:
        table = pd.DataFrame(
            {
                "test": row["test"],
                "statistic": short(row["statistic"]),
                "margin": f"{row['margin']:.3g}",
                "nodes": str(len(row["members"]) or ""),
                "p-value": f"{'' if row['exact'] else '≤ '}{row['p_value']:.3g}",
                "corrected": f"{row['p_corrected']:.3g}",
            }
            for row in self.found.rows
        )
        return table if self.found.plan.allowance else table.drop(columns="margin")

    def _remarks(self) -> list[str]:
        found, reasons = self.found, self.found.plan.left_out
        left_out = [
            f"Left out {', '.join(test for test in reasons if reasons[test] == why)}: {why}."
            for why in dict.fromkeys(reasons.values())
        ]
        margin = "A statistic must beat the null graphs by its margin, which allows for hubs."
        return [
            *left_out,
            *[margin] * bool(found.plan.allowance),
            f"p-value, corrected for all the tests: {found.p_value:.3g}",
        ]

    def _community(self) -> str:
        if not (community := self.found.community):
            return ""
        name = "Community" if self.found.found else "Best candidate, not significant"
        return (
            f"{name} (by {community.test}): {community.members.sum():,} nodes and "
            f"{community.edges:,} edges; density {community.density:.3g}, against "
            f"{community.density_elsewhere:.3g} in the rest"
        )

    def print(self, name: str) -> None:
        print_columns(printable(self._title(name)), self._table(), left=("test",))
        print("", *self._remarks(), sep="\n")
        if line := self._community():
            labels = self.found.network.named(self._members())
            print_labels(
                f"\n{line}", labels if self.found.found or len(labels) <= MOST_SHOWN else []
            )
        print(f"\n{self.found.conclusion}")

    def html(self, name: str) -> bytes:
        from gpu_cd.report import network_figures as figures  # matplotlib is slow to import

        found, network = self.found, self.found.network
        parts = [page.paragraph(found.conclusion), page.heading("Tests")]
        parts += [page.paragraph(f"{self._title(name)}."), page.rows_table(self._table())]
        parts += [
            *map(page.paragraph, self._remarks()),
            page.figure(figures.null_distributions(found)),
        ]
        parts += [page.heading("The network"), page.paragraph(self._community())]
        picture = figures.ordered_adjacency(network, ~self._members(), "that set")
        parts += [page.labels(network.named(self._members())), page.figure(picture)]
        return page.page(name, [*parts, *page.reading_notes(network.notes)])

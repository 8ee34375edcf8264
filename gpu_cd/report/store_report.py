"""The files that report on a store."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gpu_cd.report import page
from gpu_cd.report.figures import draw_figures, spread_out
from gpu_cd.report.text import readable, write_csv
from gpu_cd.simulation.stored import joined
from gpu_cd.store import write_atomically

PAGE_ROWS = 5000
POWER = (
    "Size and power are rejection rates on graphs that did not set the threshold. The interval "
    "includes the threshold's own Monte Carlo error. Risk is size + 1 - power; min_risk is the "
    "risk at the best threshold, chosen on other graphs than it is scored on."
)
RECOVERY = (
    "exact_recovery is the estimator's own success rate. The true maximum-likelihood bisection is "
    "proven to succeed on optimum_low of the graphs, and its success is open on undecided more."
)


def _section(table: pd.DataFrame, root: Path) -> list[str]:
    pictures, omitted = draw_figures(table)
    for picture in pictures:
        write_atomically(root / "figures" / f"{picture.name}.png", picture.png)
        write_atomically(root / "figures" / f"{picture.name}.pdf", picture.pdf)
    name, glossary = ("Power", POWER) if "test" in table else ("Recovery", RECOVERY)
    title, rows = readable(table.iloc[spread_out(range(len(table)), PAGE_ROWS)])
    parts = [page.heading(name), page.paragraph(f"{len(table)} rows; {title}.")]
    parts += map(page.figure, pictures)
    if omitted:
        parts.append(page.paragraph(f"{omitted} more figures of these kinds were not drawn."))
    parts += [page.paragraph(glossary), page.rows_table(rows)]
    if len(rows) < len(table):
        parts.append(page.paragraph(f"These are {len(rows)} of the rows; table.csv has them all."))
    return parts


def write_report(tables: Sequence[pd.DataFrame], root: Path) -> Path:
    """Write table.csv, figures/ and report.html into the store at `root`."""
    write_csv(joined(tables), root / "table.csv")
    parts = [part for table in tables for part in _section(table, root)]
    write_atomically(root / "report.html", page.page(root.resolve().name, parts))
    return root / "report.html"

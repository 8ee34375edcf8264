"""The files that report on a store."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gpu_cd.report import page
from gpu_cd.report.spreadsheet import write_csv
from gpu_cd.report.text import kind_of, readable, spread_out
from gpu_cd.simulation.failures import failure_lines
from gpu_cd.simulation.stored import joined, recorded_studies, tables
from gpu_cd.store import Store, content_id, write_atomically
from gpu_cd.version import __version__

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
BOUNDARY = (
    "boundary is the value of the searched parameter at which the test reaches the target power. "
    "It is empty where no possible value does."
)
GLOSSARIES = {"power": POWER, "recovery": RECOVERY, "boundary": BOUNDARY}
OWN_FIGURE = re.compile(
    r"(power|phase|recovery|threshold|boundary)(_\w+=[^_]+)*_[0-9a-f]{6}\.(png|pdf)"
)


def _section(table: pd.DataFrame, pictures: list[Any], omitted: int) -> list[str]:
    name, glossary = kind_of(table).capitalize(), GLOSSARIES[kind_of(table)]
    title, rows = readable(table.iloc[spread_out(range(len(table)), PAGE_ROWS)])
    parts = [page.heading(name), page.paragraph(f"{len(table)} rows; {title}.")]
    parts += map(page.figure, pictures)
    if omitted:
        parts.append(page.paragraph(f"{omitted} more figures of these kinds were not drawn."))
    parts += [page.paragraph(glossary), page.rows_table(rows)]
    if len(rows) < len(table):
        parts.append(page.paragraph(f"These are {len(rows)} of the rows; table.csv has them all."))
    return parts


def _write_figures(pictures: list[Any], folder: Path) -> None:
    """Figures of earlier reports are removed, since they may show older values."""
    files = {
        f"{each.name}.{kind}": getattr(each, kind) for each in pictures for kind in ("png", "pdf")
    }
    for name, data in files.items():
        write_atomically(folder / name, data)
    for path in folder.glob("*"):
        if path.name not in files and OWN_FIGURE.fullmatch(path.name):
            path.unlink(missing_ok=True)


def write_report(found: Sequence[pd.DataFrame], store: Store) -> Path:
    """Write table.csv, figures/ and report.html into the store."""
    from gpu_cd.report.figures import draw_figures  # matplotlib is slow to import

    root, parts = store.root, []
    write_csv(joined(found), root / "table.csv")
    if failures := failure_lines(store):
        parts += [page.heading("Failed"), *map(page.paragraph, failures[:PAGE_ROWS])]
    measured = next((table for table in found if kind_of(table) == "boundary"), None)
    drawn = [draw_figures(table, measured) for table in found]
    _write_figures([picture for pictures, _ in drawn for picture in pictures], root / "figures")
    parts += [
        part for table, own in zip(found, drawn, strict=True) for part in _section(table, *own)
    ]
    write_atomically(root / "report.html", page.page(root.resolve().name, parts))
    return root / "report.html"


def refresh_report(store: Store, own: Sequence[Any], found: Sequence[pd.DataFrame]) -> Path:
    """The report of the whole store, unless nothing has changed. `found` are the `own` tables."""
    root, studies = store.root, store.studies.names()

    def state() -> bytes:
        files = [root / "table.csv", root / "report.html", *sorted(root.glob("figures/*"))]
        written = [(path.name, path.stat().st_mtime_ns) for path in files if path.exists()]
        return content_id([__version__, inputs, written]).encode()

    inputs = studies, sorted(store.chunk_names()), store.failures.names()
    stamp = root / ".cache" / "report"
    if not stamp.exists() or stamp.read_bytes() != state():
        alone = set(studies) == {study.id for study in own}
        write_report(found if alone else tables(store, recorded_studies(store)), store)
        write_atomically(stamp, state())
    return root / "report.html"

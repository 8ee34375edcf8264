"""The files that report on a store."""

from pathlib import Path

import pandas as pd

from gpu_cd.report import page
from gpu_cd.report.figures import draw_figures, spread_out
from gpu_cd.report.text import readable, write_csv
from gpu_cd.store import write_atomically

PAGE_ROWS = 5000
GLOSSARY = (
    "Size and power are rejection rates on graphs that did not set the threshold. The interval "
    "includes the threshold's own Monte Carlo error. Risk is size + 1 - power; min_risk is the "
    "risk at the best threshold, chosen on other graphs than it is scored on."
)


def write_report(table: pd.DataFrame, root: Path) -> Path:
    """Write table.csv, figures/ and report.html into the store at `root`."""
    write_csv(table, root / "table.csv")
    pictures, omitted = draw_figures(table)
    for picture in pictures:
        write_atomically(root / "figures" / f"{picture.name}.png", picture.png)
        write_atomically(root / "figures" / f"{picture.name}.pdf", picture.pdf)

    title, rows = readable(table.iloc[spread_out(range(len(table)), PAGE_ROWS)])
    parts = [page.paragraph(f"{len(table)} rows; {title}."), *map(page.figure, pictures)]
    if omitted:
        parts.append(page.paragraph(f"{omitted} more figures of these kinds were not drawn."))
    parts += [page.heading("Table"), page.paragraph(GLOSSARY), page.rows_table(rows)]
    if len(rows) < len(table):
        parts.append(page.paragraph(f"These are {len(rows)} of the rows; table.csv has them all."))
    path = root / "report.html"
    write_atomically(path, page.page(f"Power study: {root.resolve().name}", parts))
    return path

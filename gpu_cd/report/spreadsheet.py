"""Tables as CSV."""

from pathlib import Path

import pandas as pd

from gpu_cd.store import write_atomically


def write_text_csv(table: pd.DataFrame, path: Path) -> None:
    """For a first column of users' labels: an apostrophe keeps a formula from being run."""
    labels = table.iloc[:, 0].astype(str)
    formula = labels.str.match(r"\s*[-=+@]|[\t\r]") & ~labels.str.fullmatch(r"-\d+(\.\d+)?")
    write_csv(table.assign(**{table.columns[0]: labels.mask(formula, "'" + labels)}), path)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    write_atomically(path, table.to_csv(index=False).encode())

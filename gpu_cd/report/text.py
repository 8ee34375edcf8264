"""A table as people read it, for the terminal and the page, and as CSV."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gpu_cd.errors import printable
from gpu_cd.store import write_atomically

TERMINAL_ROWS = 200
RATES: tuple[str, ...] = ("size", "power", "risk", "min_risk", "undecided", "overlap")
RECOVERY_RATES = ("exact_recovery", "accuracy", "optimum_low", "undecided", "predicted")


def parameter_columns(table: pd.DataFrame) -> list[str]:
    """The model's parameters, which come before `test`, and the study's settings."""
    return [*table.columns[: table.columns.get_loc("test")], "p0_known", "level", "seed"]


def short(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(short, value))}]"
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"
    return str(value)


def caption(settings: dict[str, Any]) -> str:
    """Fixed parameters in words, leaving out switches in their usual position."""
    words = []
    for name, value in settings.items():
        if name == "p0_known":
            words.append("p0 known" if value else "p0 estimated")
        elif name == "fixed_total_degree":
            words += ["fixed total degree"] if value else []
        else:
            words.append(f"{name} = {short(value)}")
    return ", ".join(words)


def with_labels(table: pd.DataFrame) -> pd.DataFrame:
    """Each test named with any options that were set for it."""
    labels = table["test"] + " (" + table["options"] + ")"
    return table.assign(test=table["test"].where(table["options"] == "default", labels))


def readable(table: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """A caption of what all rows share, and the rest as text."""
    if "test" in table:
        table, columns, main = with_labels(table), parameter_columns(table), "power"
        always, rates = ["test", "threshold"], RATES
    else:
        columns, main = ["N", "alpha", "beta", "seed", "budget"], "exact_recovery"
        always, rates = ["divergence", "estimator"], RECOVERY_RATES
    columns.append("replicates")
    varying = [name for name in columns if table[name].nunique(dropna=False) > 1]
    shared = {name: table[name].iloc[0] for name in columns if name not in varying}
    shown = table[[*varying, *always]].map(short)
    for name in rates:
        if name not in ("undecided", "overlap") or table[name].any():
            shown[name] = table[name].map("{:.3f}".format).replace("nan", "")
        if name == main:
            limits = zip(table[f"{main}_low"], table[f"{main}_high"], strict=True)
            shown["95% interval"] = [f"{low:.3f}–{high:.3f}" for low, high in limits]
    return caption(shared), shown


def print_columns(title: str, rows: pd.DataFrame, left: tuple[str, ...]) -> None:
    """Print text cells whole, however narrow the terminal: a cut number would mislead."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name in rows.columns:
        grid.add_column(Text(name), justify="left" if name in left else "right", no_wrap=True)
    for row in rows.itertuples(index=False):
        grid.add_row(*map(Text, row))
    console = Console(width=10_000)
    with console.capture() as captured:
        console.print(Text(title, style="bold"))
        console.print(grid)
    try:
        print(captured.get(), end="", flush=True)
    except BrokenPipeError:  # as under `| head`: the report is still wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_table(table: pd.DataFrame) -> None:
    title, shown = readable(table)
    limit = TERMINAL_ROWS if sys.stdout.isatty() else len(shown)
    print_columns(title, shown.head(limit), left=("test", "estimator"))
    if len(shown) > limit:
        print(f"... and {len(shown) - limit} more rows in the CSV file and the report")


def print_labels(title: str, labels: Sequence[Any]) -> None:
    """Wrapped between labels. One that holds a comma is quoted."""
    lines, width = [title], 100
    for text in map(printable, labels):
        word = '"{}",'.format(text.replace('"', '""')) if "," in text or '"' in text else f"{text},"
        if len(lines) == 1 or len(lines[-1]) + len(word) >= width:
            lines.append(" ")
        lines[-1] += f" {word}"
    print("\n".join(lines).removesuffix(","))


def write_text_csv(table: pd.DataFrame, path: Path) -> None:
    """For a first column of users' labels: an apostrophe keeps a formula from being run."""
    labels = table.iloc[:, 0].astype(str)
    formula = labels.str.match(r"\s*[-=+@]|[\t\r]") & ~labels.str.fullmatch(r"-\d+(\.\d+)?")
    write_csv(table.assign(**{table.columns[0]: labels.mask(formula, "'" + labels)}), path)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    write_atomically(path, table.to_csv(index=False).encode())

"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import contextlib
import datetime
import logging
import time
from collections.abc import Callable, Iterator

from rich import progress
from rich.console import Console

LOG_SECONDS = 15
log = logging.getLogger(__name__)


@contextlib.contextmanager
def show_progress(title: str) -> Iterator[Callable[[float, float], None]]:
    """Yields a function of (work done, work in all)."""
    console = Console(stderr=True)
    columns = (
        progress.TextColumn(title),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
    )
    bar = progress.Progress(
        *columns, console=console, transient=True, refresh_per_second=4, redirect_stdout=False
    )
    task, logged = bar.add_task(title, total=None), time.monotonic()

    def update(done: float, total: float) -> None:
        nonlocal logged
        bar.update(task, completed=done, total=total)
        if not console.is_terminal and time.monotonic() - logged > LOG_SECONDS:
            logged, left = time.monotonic(), bar.tasks[0].time_remaining
            estimate = f", {datetime.timedelta(seconds=left)} left" if left else ""
            log.info("%s: %.0f%%%s", title, 100 * done / (total or 1), estimate)

    with bar if console.is_terminal else contextlib.nullcontext():
        yield update

"""Statistics that misbehave on request, for sweeps in other processes. FAULTS names a folder."""

import os
import signal
import time
from pathlib import Path

import gpu_cd as cd
from gpu_cd.backend.threads import thread_count


def _mark(name):
    return Path(os.environ.get("FAULTS", "/nonexistent"), name)


def _strikes(name):
    """A file NAME-once is used up by the first process to see it; NAME-always is not."""
    try:
        _mark(f"{name}-once").unlink()
    except FileNotFoundError:
        return _mark(f"{name}-always").exists()
    return True


def moody(graphs):
    """The maximum degree, slowly. Graphs on 21 nodes bring on the faults."""
    time.sleep(float(os.environ.get("SECONDS_EACH", 0)) * len(graphs))
    if graphs.N == 21 and _strikes("raise"):
        raise ZeroDivisionError("on request")
    if graphs.N == 21 and _strikes("die"):
        os.kill(os.getpid(), signal.SIGKILL)
    if _mark("").exists():
        with _mark("log").open("a") as log:
            print(len(graphs), os.getpid(), thread_count(), file=log)
    return graphs.degree_sums.largest


cd.register_statistic(cd.Statistic("moody", moody))

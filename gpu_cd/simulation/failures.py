"""Rows that could not be computed. The store keeps each until a run gets past it."""

import traceback
from typing import Any

from gpu_cd.errors import DeviceError, Error, StoreError
from gpu_cd.simulation.series import Shard
from gpu_cd.store import Store, content_id

FATAL = (StoreError, DeviceError, BrokenPipeError)  # no other row would fare better


class Failures:
    """Those of one study's job. Making it forgets what an earlier run of that job recorded."""

    def __init__(self, store: Store, study: Any, shard: Shard) -> None:
        self._records, self._prefix = store.failures, f"{study.id}-{shard.number}-"
        for name in self._records.names():
            if name.startswith(self._prefix if shard.total > 1 else study.id):
                self._records.remove(name)

    def record(self, trial: Any, error: BaseException) -> None:
        cause = " ".join(str(error).split())
        record = {
            "row": trial.label,
            "error": cause if isinstance(error, Error) else f"{type(error).__name__}: {cause}",
            "traceback": "".join(traceback.format_exception(error)),
        }
        self._records.add(self._prefix + content_id(trial.label), record)


def failure_lines(store: Store, studies: list[Any] | None = None) -> list[str]:
    """Of these studies, or of all."""
    prefixes = ("",) if studies is None else tuple(study.id for study in studies)
    own = (each for name, each in store.failures.read().items() if name.startswith(prefixes))
    return sorted({f"{record['row']}: {record['error']}" for record in own})

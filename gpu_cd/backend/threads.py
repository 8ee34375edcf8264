"""The pool of CPU threads. Compiled code releases the GIL, so threads use every core."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numba

from gpu_cd.errors import whole_number

T = TypeVar("T")
R = TypeVar("R")

_chosen: int | None = None
_local = threading.local()


def set_threads(count: int | None) -> None:
    """Use `count` CPU threads. None restores the default: NUMBA_NUM_THREADS, or every core."""
    global _chosen
    _chosen = None if count is None else whole_number("threads", count, 1)


def thread_count() -> int:
    """The threads that the caller may use: one, if it already runs in the pool."""
    if getattr(_local, "pooled", False):
        return 1
    return _chosen or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


@functools.lru_cache(maxsize=1)
def _pool(size: int, process: int) -> ThreadPoolExecutor:
    """Keyed on the process too, because a forked child inherits no threads."""
    return ThreadPoolExecutor(size, "gpu_cd", lambda: setattr(_local, "pooled", True))


def parallel_map(function: Callable[[T], R], items: Iterable[T], width: int = 0) -> Iterator[R]:
    """Like `map`, on the pool, reading only a few items ahead. `width` caps the calls at once."""
    size = thread_count()
    if size == 1 or width == 1:
        yield from map(function, items)
        return
    ahead = width if 0 < width < size else 4 * size
    pool = _pool(size, os.getpid())
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) >= ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()

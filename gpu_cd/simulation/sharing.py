"""Work that several jobs need: each takes the parts that no other has claimed."""

import time
from collections.abc import Callable
from typing import NamedTuple

from gpu_cd.store import Store, content_id

PART_COST = 2e9  # a few seconds
POLL_SECONDS = 0.05


class Part(NamedTuple):
    key: str
    needed: Callable[[], object]  # true while work is left
    work: Callable[[], None]


def slices(replicates: range, cost_each: float) -> list[range]:
    """The same in every job. They grow with the replicates, so that there are never very many."""
    size = max(int(PART_COST / cost_each), 64, len(replicates) // 256)
    return [replicates[start : start + size] for start in range(0, len(replicates), size)]


def part_key(series: list[str], replicates: range, stage: str = "") -> str:
    return content_id([sorted(series), replicates.start, replicates.stop, stage])


def take_free(store: Store, parts: list[Part]) -> list[Part]:
    """Do the parts that are free. Returns those that other jobs hold."""
    held = []
    for part in (part for part in parts if part.needed()):
        if not store.claims.take(part.key):
            held.append(part)
            continue
        try:
            store.refresh()  # another job may just have finished it
            part.work()
        finally:
            store.claims.finish(part.key)
    return held


def finish_all(store: Store, parts: list[Part]) -> None:
    """Wait for the other jobs' parts, and do those that they abandon."""
    while parts := take_free(store, parts):
        store.flush()  # gives up this job's claims, so that no two wait for each other
        store.claims.ring()
        time.sleep(POLL_SECONDS)
        store.refresh()

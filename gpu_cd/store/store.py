"""A folder of chunks, seen as series of per-replicate values."""

import contextlib
import functools
import json
import logging
import os
import time
from collections import defaultdict
from os import PathLike
from pathlib import Path
from typing import Any

from gpu_cd.errors import StoreError
from gpu_cd.store.chunks import Damaged, Segment, read_chunk, read_segments, write_chunk
from gpu_cd.store.claims import Claims
from gpu_cd.store.files import FORMAT, check_format, remove_if_abandoned, write_atomically
from gpu_cd.store.records import Records
from gpu_cd.store.values import Values, assemble

CHUNK_ROWS = 1 << 18
CHUNK_SECONDS = 10.0  # about the most work that a kill can lose
log = logging.getLogger(__name__)


class Store:
    """Files are only ever added, each by an atomic rename, so many processes may share a store."""

    def __init__(
        self, root: str | PathLike[str], *, create: bool = False, device: str = ""
    ) -> None:
        self.root, self._device, self._writes = Path(root).expanduser(), device, create
        self._open(create)
        self.studies, self.failures, self.skipped = (
            Records(self.root / name) for name in ("studies", "failures", "skipped")
        )
        self.claims = Claims(self.root / ".claims")
        self.chunks_read: set[Path] = set()  # and found sound
        self._known: set[str] = set()
        self._read_chunk = functools.lru_cache(maxsize=8)(read_chunk)
        self._unwritten: dict[Segment, Values] = {}
        self._descriptions: dict[str, Any] = {}
        self._rows, self._last_write = 0, time.monotonic()

    def _open(self, create: bool) -> None:
        marker = self.root / "store.json"
        if self.root.is_file():
            raise StoreError(f"{self.root} is a file, not a store")
        occupied = any(self.root.glob("[!.]*"))  # look first: another job may be creating it
        if marker.exists():
            try:
                found = dict(json.loads(marker.read_bytes())).get("format")
            except (OSError, ValueError, TypeError) as error:
                raise StoreError(f"cannot read {marker}: {error}") from error
            check_format(found, self.root)
        elif not create:
            raise StoreError(f"{self.root} is not a store: it has no store.json")
        elif occupied:
            raise StoreError(f"{self.root} holds other files; give the store a folder of its own")
        else:
            write_atomically(marker, json.dumps({"format": FORMAT}).encode())

    @functools.cached_property
    def _index(self) -> dict[str, dict[Segment, Path | None]]:
        """Where each series' segments are; None until they are written. Read on first use."""
        self._index = defaultdict(dict)
        self.refresh()
        return self._index

    def chunk_names(self) -> set[str]:
        folder = self.root / "chunks"
        return set(os.listdir(folder)) if folder.is_dir() else set()

    def refresh(self) -> None:
        """Notice the chunks that other processes have written."""
        index = self._index
        for name in sorted(self.chunk_names() - self._known):
            self._known.add(name)
            path = self.root / "chunks" / name
            if name.startswith("."):
                if self._writes:
                    remove_if_abandoned(path)
            elif name.endswith(".parquet"):
                try:
                    for segment in read_segments(path):
                        index[segment.series][segment] = path
                except Damaged as error:
                    self._ignore(path, error)

    def _ignore(self, path: Path, error: Damaged) -> None:
        """A run also moves it aside, so that it is named only once."""
        aside = self.root / "damaged" / path.name
        log.warning("Ignoring the damaged chunk %s: %s", path, str(error).partition("\n")[0])
        for segments in self._index.values():
            for segment in [segment for segment, home in segments.items() if home == path]:
                del segments[segment]
        if self._writes:
            self._known.discard(path.name)
            with contextlib.suppress(OSError):
                aside.parent.mkdir(exist_ok=True)
                path.replace(aside)

    def _segments(self, series: str) -> dict[Segment, Path | None]:
        """The series' segments, all of whose chunks have passed their checksums."""
        for path in set(self._index[series].values()) - self.chunks_read:
            if path is not None:
                try:
                    self._read_chunk(path)
                    self.chunks_read.add(path)
                except Damaged as error:
                    self._ignore(path, error)
        return self._index[series]

    def missing(self, series: str, replicates: range) -> list[range]:
        """Those of the replicates that the series lacks."""
        gaps, reached = [], replicates.start
        for segment in sorted(self._segments(series)):
            gaps.append(range(reached, min(segment.start, replicates.stop)))
            reached = max(reached, segment.stop)
        return [gap for gap in [*gaps, range(reached, replicates.stop)] if gap]

    def available(self, series: str, count: int) -> int:
        """How many of the first `count` replicates are there without a gap."""
        return next((gap.start for gap in self.missing(series, range(count))), count)

    def read(self, series: str, start: int, stop: int) -> Values:
        parts = []
        for segment, path in self._segments(series).items():
            first, last = max(start, segment.start), min(stop, segment.stop)
            if first < last:
                values = (self._read_chunk(path) if path else self._unwritten)[segment]
                parts.append((first - start, values[first - segment.start : last - segment.start]))
        return assemble(stop - start, parts)

    def add(self, series: str, description: Any, start: int, values: Values) -> None:
        segment = Segment.of(series, start, values)
        self._descriptions[series] = description  # first: an interrupt may come at any line
        self._unwritten[segment], self._index[series][segment] = values, None
        self._rows += len(values)

    def flush_if_due(self) -> None:
        waited = time.monotonic() - self._last_write
        if self._rows >= CHUNK_ROWS or waited > CHUNK_SECONDS or self.claims.awaited():
            self.flush()

    def flush(self) -> None:
        """Claims are given up even if the write fails, so that no other job waits in vain."""
        try:
            self._write()
        finally:
            self.claims.release()

    def _write(self) -> None:
        """Write what has been added as one chunk, joining the segments that touch."""
        if self._unwritten:
            runs: list[list[Segment]] = []
            reached = "", 0
            for segment in sorted(self._unwritten):
                if segment[:2] > reached:
                    runs.append([])
                runs[-1].append(segment)
                reached = max(reached, (segment.series, segment.stop))
            parts = dict(map(self._joined, runs))
            path = write_chunk(self.root / "chunks", parts, self._descriptions, self._device)
            for segment in self._unwritten:
                self._index[segment.series].pop(segment, None)
            for segment in parts:
                self._index[segment.series][segment] = path
            self._known.add(path.name)
            self.chunks_read.add(path)
        self._unwritten, self._descriptions = {}, {}
        self._rows, self._last_write = 0, time.monotonic()

    def _joined(self, run: list[Segment]) -> tuple[Segment, Values]:
        if len(run) == 1:
            return run[0], self._unwritten[run[0]]
        start, stop = run[0].start, max(segment.stop for segment in run)
        values = assemble(stop - start, [(s.start - start, self._unwritten[s]) for s in run])
        return Segment.of(run[0].series, start, values), values

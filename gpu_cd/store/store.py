"""A folder of chunks, seen as series of per-replicate values."""

import functools
import json
import logging
import time
from collections import defaultdict
from os import PathLike
from pathlib import Path
from typing import Any

from gpu_cd.errors import StoreError
from gpu_cd.store.chunks import Damaged, Segment, read_chunk, read_segments, write_chunk
from gpu_cd.store.files import FORMAT, check_format, content_id, write_atomically
from gpu_cd.store.values import Values, assemble

CHUNK_ROWS = 1 << 18
CHUNK_SECONDS = 10.0  # about the most work that a kill can lose
log = logging.getLogger(__name__)


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise StoreError(f"cannot read {path}: {error}") from error


class Store:
    """Files are only ever added, each by an atomic rename, so many processes may share a store."""

    def __init__(
        self, root: str | PathLike[str], *, create: bool = False, device: str = ""
    ) -> None:
        self.root, self._device = Path(root).expanduser(), device
        self._open(create)
        self._index: dict[str, dict[Segment, Path | None]] = defaultdict(dict)  # None: unwritten
        self._known: set[Path] = set()
        self._sound: set[Path] = set()
        self._read_chunk = functools.lru_cache(maxsize=8)(read_chunk)
        self._unwritten: dict[Segment, Values] = {}
        self._descriptions: dict[str, Any] = {}
        self._rows, self._last_write = 0, time.monotonic()
        self.refresh()

    def _open(self, create: bool) -> None:
        marker = self.root / "store.json"
        if self.root.is_file():
            raise StoreError(f"{self.root} is a file, not a store")
        occupied = any(self.root.glob("[!.]*"))  # look first: another job may be creating it
        if marker.exists():
            check_format(_read_json(marker).get("format"), self.root)
        elif not create:
            raise StoreError(f"{self.root} is not a store: it has no store.json")
        elif occupied:
            raise StoreError(f"{self.root} holds other files; give the store a folder of its own")
        else:
            write_atomically(marker, json.dumps({"format": FORMAT}).encode())

    def refresh(self) -> None:
        """Notice the chunks that other processes have written."""
        for path in sorted(set(self.root.glob("chunks/*.parquet")) - self._known):
            self._known.add(path)
            try:
                for segment in read_segments(path):
                    self._index[segment.series][segment] = path
            except Damaged as error:
                self._ignore(path, error)

    def _ignore(self, path: Path, error: Damaged) -> None:
        log.warning("Ignoring the damaged chunk %s: %s", path, str(error).splitlines()[0])
        for segments in self._index.values():
            for segment in [segment for segment, home in segments.items() if home == path]:
                del segments[segment]

    def _segments(self, series: str) -> dict[Segment, Path | None]:
        """The series' segments, all of whose chunks have passed their checksums."""
        for path in set(self._index[series].values()) - self._sound:
            if path is not None:
                try:
                    self._read_chunk(path)
                    self._sound.add(path)
                except Damaged as error:
                    self._ignore(path, error)
        return self._index[series]

    def missing(self, series: str, count: int) -> list[range]:
        """The replicates below `count` that the series lacks."""
        gaps, reached = [], 0
        for segment in sorted(self._segments(series)):
            gaps.append(range(reached, min(segment.start, count)))
            reached = max(reached, segment.stop)
        return [gap for gap in [*gaps, range(reached, count)] if gap]

    def available(self, series: str, count: int) -> int:
        """How many of the first `count` replicates are there without a gap."""
        return next((gap.start for gap in self.missing(series, count)), count)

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
        self._unwritten[segment], self._index[series][segment] = values, None
        self._descriptions[series] = description
        self._rows += len(values)
        if self._rows >= CHUNK_ROWS or time.monotonic() - self._last_write > CHUNK_SECONDS:
            self.flush()

    def flush(self) -> None:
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
            self._known.add(path)
            self._sound.add(path)
        self._unwritten, self._descriptions = {}, {}
        self._rows, self._last_write = 0, time.monotonic()

    def _joined(self, run: list[Segment]) -> tuple[Segment, Values]:
        start, stop = run[0].start, max(segment.stop for segment in run)
        values = assemble(stop - start, [(s.start - start, self._unwritten[s]) for s in run])
        return Segment.of(run[0].series, start, values), values

    def add_study(self, description: dict[str, Any]) -> None:
        """Record what was asked for, so that the table can be made from the store alone."""
        path = self.root / "studies" / f"{content_id(description)}.json"
        write_atomically(path, json.dumps({"format": FORMAT, **description}).encode())

    def studies(self) -> list[dict[str, Any]]:
        found = []
        for path in sorted(self.root.glob("studies/*.json")):
            found.append(_read_json(path))
            check_format(found[-1].pop("format", None), path)
        return found

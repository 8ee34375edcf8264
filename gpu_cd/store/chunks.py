"""One Parquet file of per-replicate values."""

import datetime
import hashlib
import json
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import pyarrow as pa
from pyarrow import parquet

from gpu_cd.store.files import FORMAT, check_format, content_id, write_atomically
from gpu_cd.store.values import COLUMNS, Values
from gpu_cd.version import __version__

KEY = b"gpu_cd"


class Segment(NamedTuple):
    """Replicates start..stop of one series."""

    series: str
    start: int
    stop: int
    columns: Sequence[str]
    revision: str  # tells apart the stages of a search; empty for values that are final

    @classmethod
    def of(cls, series: str, start: int, values: Values) -> "Segment":
        revision = _checksum([values])[:16] if "tried" in values.columns else ""
        return cls(series, start, start + len(values), tuple(sorted(values.columns)), revision)


class Damaged(Exception):
    """A chunk that is truncated, or is not what its name and checksum say."""


def _checksum(parts: Iterable[Values]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        for name in sorted(part.columns):
            digest.update(np.ascontiguousarray(part.columns[name]).data)
    return digest.hexdigest()


def _provenance(device: str) -> dict[str, str]:
    return {
        "gpu_cd": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "numba": numba.__version__,
        "device": device,
        "written": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
    }


def write_chunk(
    folder: Path, parts: dict[Segment, Values], series: dict[str, Any], device: str
) -> Path:
    segments = list(parts)
    lengths = [len(part) for part in parts.values()]
    numbers = {name: number for number, name in enumerate(series)}
    codes = np.repeat(
        np.array([numbers[segment.series] for segment in segments], np.int32), lengths
    )
    table = {
        "series": pa.DictionaryArray.from_arrays(codes, list(series)),
        "replicate": np.concatenate([np.arange(part.start, part.stop) for part in segments]),
    }
    for name in COLUMNS:
        if any(name in segment.columns for segment in segments):
            table[name] = np.concatenate([part.column(name) for part in parts.values()])
    header = {
        "format": FORMAT,
        "segments": segments,
        "series": series,
        "checksum": _checksum(parts.values()),
        "provenance": _provenance(device),
    }
    buffer = pa.BufferOutputStream()
    with parquet.ParquetWriter(
        buffer,
        pa.table(table).schema,
        compression="zstd",
        use_dictionary=["series"],
        column_encoding={"replicate": "DELTA_BINARY_PACKED"},
        write_statistics=False,
    ) as writer:
        writer.write_table(pa.table(table))
        writer.add_key_value_metadata({KEY: json.dumps(header)})
    path = folder / f"{content_id([FORMAT, segments])}.parquet"
    write_atomically(path, buffer.getvalue())
    return path


def _header(file: Any, path: Path) -> tuple[list[Segment], str]:
    header = json.loads(file.metadata.metadata[KEY])
    if content_id([header["format"], header["segments"]]) != path.stem:
        raise ValueError("its contents do not match its name")
    check_format(header["format"], path)
    segments = [
        Segment(series, start, stop, tuple(columns), revision)
        for series, start, stop, columns, revision in header["segments"]
    ]
    return segments, header["checksum"]


_FAULTS = (pa.ArrowException, OSError, ValueError, KeyError, TypeError)


def read_segments(path: Path) -> list[Segment]:
    """What a chunk holds, from its footer alone."""
    try:
        with parquet.ParquetFile(path) as file:
            return _header(file, path)[0]
    except _FAULTS as error:
        raise Damaged(str(error)) from error


def read_chunk(path: Path) -> dict[Segment, Values]:
    try:
        with parquet.ParquetFile(path) as file:
            segments, checksum = _header(file, path)
            names = [name for name in COLUMNS if name in file.schema_arrow.names]
            table = file.read(names, use_threads=False)
        columns = {name: table[name].to_numpy() for name in names}
        parts, offset = {}, 0
        for segment in segments:
            rows = slice(offset, offset := offset + segment.stop - segment.start)
            parts[segment] = Values(**{name: columns[name][rows] for name in segment.columns})
        if _checksum(parts.values()) != checksum:
            raise ValueError("its values do not match their checksum")
    except _FAULTS as error:
        raise Damaged(str(error)) from error
    return parts

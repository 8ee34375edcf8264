"""A finished sweep's table, kept so that asking for it again reads no values.

It stands only while every chunk that it was made from is still there, byte for byte.
"""

import contextlib
import json
import zlib
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from gpu_cd.store.chunks import KEY
from gpu_cd.store.files import write_atomically


def _path(root: Path, key: str) -> Path:
    return root / ".cache" / f"{key}.parquet"


def remember(root: Path, key: str, table: pd.DataFrame, chunks: Iterable[Path]) -> None:
    with contextlib.suppress(pa.ArrowException, OSError):  # such as a plugin's odd parameter
        sums = {path.name: zlib.crc32(path.read_bytes()) for path in chunks}
        converted, buffer = pa.Table.from_pandas(table), pa.BufferOutputStream()
        marked = converted.replace_schema_metadata(
            converted.schema.metadata | {KEY: json.dumps(sums)}
        )
        if not any(pa.types.is_nested(kind) for kind in converted.schema.types):
            parquet.write_table(marked, buffer, write_page_checksum=True)
            write_atomically(_path(root, key), buffer.getvalue())


def recall(root: Path, key: str) -> pd.DataFrame | None:
    with contextlib.suppress(pa.ArrowException, OSError, ValueError, KeyError):
        with parquet.ParquetFile(_path(root, key), page_checksum_verification=True) as file:
            table = file.read(use_threads=False)
        sums = json.loads(table.schema.metadata[KEY])
        if all(zlib.crc32((root / "chunks" / name).read_bytes()) == sums[name] for name in sums):
            return table.to_pandas()
    return None

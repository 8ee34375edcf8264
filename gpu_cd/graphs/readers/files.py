"""Opening a file, and telling its format from its content."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import pyarrow as pa

from gpu_cd.backend.cpu import CPU
from gpu_cd.errors import InputError, TooLarge
from gpu_cd.graphs.readers import formats
from gpu_cd.graphs.readers.fields import Lines
from gpu_cd.graphs.readers.listing import Hints, Listing
from gpu_cd.graphs.readers.text_table import table_listing

MOST_BYTES = 2**31 - 2**20
PIECE = 1 << 26
BYTES_PER_BYTE = 10  # memory while a text is parsed

SIGNATURES: dict[bytes, Callable[[bytes], Listing]] = {
    rb"\A\s*%+MatrixMarket": formats.matrix_market,
    rb"\A\s*(<[\s\S]*)?<graphml": formats.graphml,
    rb"^\s*\*vertices\s+\d": formats.pajek,
    rb"(^|\")\s*graph\s*\[": formats.gml,
    rb"^p\s+\w+\s+\d+\s+\d+\s*$": formats.dimacs,
}
REFUSED = {
    rb"^#(EDGES|ACTORS|LAYERS|VERTICES)\s*$": (
        "it holds several sections of a multilayer network; save the rows under #EDGES as a "
        "file of their own"
    ),
    rb"\A% *bip\b": "it is a two-mode network, whose two columns number different nodes",
    rb"\A\s*<(\?xml|!DOCTYPE|html|gexf)": "it is XML or HTML, but not GraphML",
    rb"\A\s*(\{\s*\"|\[\s*[\[{])": "it is JSON, which cannot be read",
    rb"\A\s*(strict +)?(di)?graph\b.*\{": "it is Graphviz's DOT, which cannot be read",
    rb"\A(nodedef>|(dl|DL)\s+[nN] *=)": "it is GDF or UCINET's DL, which cannot be read",
}


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            pieces, size, least = [], 0, path.stat().st_size
            while max(size, least) <= MOST_BYTES and (piece := file.read(PIECE)):
                pieces.append(piece)
                size += len(piece)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read it: {getattr(error, 'strerror', None) or error}") from error
    if max(size, least) > MOST_BYTES:
        raise TooLarge("it is larger than the 2 GiB that can be read")
    return b"".join(pieces)


def _text(data: bytes) -> bytes:
    """UTF-8 with plain line ends, in which names that look the same are the same."""
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        if not data.isascii():
            text = unicodedata.normalize("NFC", data.decode("utf-8-sig"))
            data = text.replace("\N{NO-BREAK SPACE}", " ").encode()
        fault = data.find(b"\0")
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        line = data.count(b"\n", 0, fault) + 1
        raise InputError(f"line {line} is not UTF-8 text; save the file as UTF-8")
    return data


def file_listing(path: str | PathLike[str], hints: Hints) -> Listing:
    data = _content(Path(path).expanduser())
    if data.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        return formats.numpy_file(data)
    data = _text(data)
    if not data or data.isspace():
        raise InputError("the file is empty")
    CPU.require(BYTES_PER_BYTE * len(data), "reading it")
    start = re.sub(rb"\n\s*\n", b"\n", data[: 1 << 16])
    for signature, read in SIGNATURES.items():
        if re.search(signature, start, re.MULTILINE | re.IGNORECASE):
            return read(data)
    for signature, cause in REFUSED.items():
        if re.search(signature, start, re.MULTILINE):
            raise InputError(cause)
    lines = Lines.of(data)
    del data
    listing = table_listing(lines, hints)
    del lines
    pa.default_memory_pool().release_unused()
    return listing

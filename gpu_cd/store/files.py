"""Naming things by their content, and writing files so that no reader sees half of one."""

import contextlib
import hashlib
import json
import os
import re
import time
import uuid
from pathlib import Path
from typing import Any

from gpu_cd.errors import StoreError

FORMAT = 1
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def content_id(description: Any) -> str:
    return hashlib.sha256(_CANONICAL.encode(description).encode()).hexdigest()[:32]


def check_format(found: Any, path: Path) -> None:
    if found != FORMAT:
        raise StoreError(
            f"{path} has format {found}, but this gpu_cd reads format {FORMAT}; upgrade gpu_cd"
        )


def remove_if_abandoned(path: Path) -> None:
    """A temporary file that a killed process left."""
    with contextlib.suppress(OSError):
        if (
            re.fullmatch(r"\.[0-9a-f]{32}\.tmp", path.name)
            and time.time() - path.stat().st_mtime > 3600
        ):
            path.unlink()


def write_atomically(path: Path, data: Any) -> None:
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from error

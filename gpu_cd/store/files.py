"""Naming things by their content, and writing files so that no reader sees half of one."""

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

from gpu_cd.errors import StoreError

FORMAT = 1


def content_id(description: Any) -> str:
    text = json.dumps(description, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def check_format(found: Any, path: Path) -> None:
    if found != FORMAT:
        raise StoreError(
            f"{path} has format {found}, but this gpu_cd reads format {FORMAT}; upgrade gpu_cd"
        )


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

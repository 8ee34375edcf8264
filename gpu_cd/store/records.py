"""The small JSON files of a store: what was asked for, and what failed."""

import json
import logging
from pathlib import Path
from typing import Any

from gpu_cd.store.files import FORMAT, check_format, write_atomically

log = logging.getLogger(__name__)


class Records:
    """A folder of them, by name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def names(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("[!.]*.json"))

    def add(self, name: str, record: dict[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, **record})
        write_atomically(self._folder / f"{name}.json", text.encode())

    def remove(self, name: str) -> None:
        (self._folder / f"{name}.json").unlink(missing_ok=True)

    def read(self) -> dict[str, dict[str, Any]]:
        found = {}
        for name in self.names():
            path = self._folder / f"{name}.json"
            try:
                record = dict(json.loads(path.read_bytes()))
            except (OSError, ValueError, TypeError) as error:
                log.warning("Ignoring the damaged file %s: %s", path, error)
            else:
                check_format(record.pop("format", None), path)
                found[name] = record
        return found

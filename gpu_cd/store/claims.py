"""Claims: hints by which jobs that share a store avoid computing the same values.

No result depends on them. A claim that is lost or ignored only costs duplicate work.
"""

import contextlib
import os
import platform
import threading
import time
from pathlib import Path

import psutil

from gpu_cd.errors import StoreError

HEARTBEAT, STALE = 3.0, 15.0  # seconds


def _abandoned(path: Path) -> bool:
    """Its holder is dead, or has stopped touching it."""
    try:
        age, (host, _, process) = (
            time.time() - path.stat().st_mtime,
            path.read_text().partition(" "),
        )
    except OSError:
        return False
    dead = host == platform.node() and process.isdigit() and not psutil.pid_exists(int(process))
    return dead or abs(age) > STALE


class Claims:
    """A claim is a file. It is given up only once the work done under it has been written."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._bell = folder, folder / "waiting"
        self._held: dict[Path, bool] = {}  # whether its work is finished
        self._finished = 0
        self._beating: threading.Event | None = None

    def _beat(self, stop: threading.Event) -> None:
        while not stop.wait(HEARTBEAT):
            for path in list(self._held):
                with contextlib.suppress(OSError):
                    os.utime(path)

    def take(self, key: str) -> bool:
        path = self._folder / key
        try:
            if path not in self._held:
                self._folder.mkdir(exist_ok=True)
                if _abandoned(path):
                    path.unlink(missing_ok=True)
                with path.open("x") as file:
                    file.write(f"{platform.node()} {os.getpid()}")
        except FileExistsError:
            return False
        except OSError as error:
            raise StoreError(f"cannot write {path}: {error.strerror}") from error
        self._held[path] = False
        if not self._beating:
            self._beating = threading.Event()
            threading.Thread(target=self._beat, args=[self._beating], daemon=True).start()
        return True

    def finish(self, key: str) -> None:
        self._held[self._folder / key] = True
        self._finished += 1

    def ring(self) -> None:
        """Ask the other jobs to write what they have finished."""
        with contextlib.suppress(OSError):
            self._bell.touch()

    def awaited(self) -> bool:
        return bool(self._finished) and self._bell.exists()

    def release(self) -> None:
        """Give up the finished ones."""
        finished = [path for path, done in self._held.items() if done]
        for path in finished:
            del self._held[path]
        for path in [*finished, self._bell] if finished else ():
            with contextlib.suppress(OSError):
                path.unlink()
        self._finished = 0
        if self._beating and not self._held:
            self._beating.set()
            self._beating = None

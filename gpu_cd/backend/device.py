"""What the rest of the package knows of a device and of a kernel."""

import abc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_cd.backend.dialect import Array
from gpu_cd.errors import TooLarge

SMALL_BYTES = 1 << 26  # needs below this are granted without asking the system


@dataclass(frozen=True)
class Kernel:
    """A function in the kernel dialect, and a small case that shows whether a device runs it."""

    body: Callable[..., None]
    known_answer: Callable[["Device"], bool]

    @property
    def name(self) -> str:
        return self.body.__name__.lstrip("_")


class Device(abc.ABC):
    name: str  # "cpu" or "gpu"
    xp: Any  # NumPy or CuPy
    batch_bytes: int  # the size of batch that keeps it busy

    @abc.abstractmethod
    def describe(self) -> str: ...

    @abc.abstractmethod
    def free_memory(self) -> int: ...

    @abc.abstractmethod
    def teams(self, count: int, work: float) -> int:
        """How many teams should share `count` items of about `work` machine words each."""

    @abc.abstractmethod
    def parts(self, count: int, most: int) -> int:
        """Into how many parts, up to `most`, each of `count` graphs is split among teams."""

    @abc.abstractmethod
    def launch(self, kernel: Kernel, teams: int, warps: int, *args: Any) -> None:
        """Run `kernel`. Each team has work for up to `warps` warps."""

    @abc.abstractmethod
    def to_host(self, array: Array) -> np.ndarray: ...

    @abc.abstractmethod
    def eigenvalues(self, matrices: Array) -> np.ndarray:
        """The ascending eigenvalues of a stack of symmetric matrices, on the host."""

    def batch_size(self, bytes_per_graph: int) -> int:
        """How many graphs one caller should handle at once."""
        return max(1, self.batch_bytes // bytes_per_graph)

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return self.xp.empty(shape, dtype)

    def out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, MemoryError)

    def shrink(self) -> None:  # noqa: B027
        """Make later batches smaller, after memory has run out."""

    def require(self, needed: int, purpose: str) -> None:
        """Refuse at once what cannot fit."""
        if needed > SMALL_BYTES and needed > (free := self.free_memory()):
            raise TooLarge(
                f"{purpose} would need {in_units(needed)} of memory, "
                f"but the {self.name.upper()} has {in_units(free)} free"
            )


def in_units(size: float) -> str:
    for unit in ("MiB", "GiB", "TiB"):
        if (amount := size / (1 << 20)) < 1024:
            return f"{amount:.1f} {unit}"
        size /= 1024
    return f"{size / (1 << 20):.3g} PiB"

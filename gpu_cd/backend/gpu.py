"""A CUDA GPU as a device: a team is a thread block."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_cd.backend.device import Device, Kernel
from gpu_cd.backend.dialect import LANES, Array
from gpu_cd.errors import DeviceError

MAX_WARPS = 8  # a block this size can be launched whatever registers a kernel takes
BLOCKS_PER_MULTIPROCESSOR = 32
LEAST_BATCH_BYTES = 1 << 20
OUT_OF_MEMORY = "cudaErrorMemoryAllocation|CUDA_ERROR_OUT_OF_MEMORY|STATUS_ALLOC_FAILED"
JACOBI_LIMIT = 32  # cuSOLVER's batched solver is reliable only up to this order


class Gpu(Device):
    name = "gpu"

    def __init__(self, cupy: Any, cupyx: Any, translate: Callable[[Any], Any]) -> None:
        self.xp, self._cupyx, self._translate = cupy, cupyx, translate
        self._properties = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())
        self._verified: set[Kernel] = set()
        self.batch_bytes = min(1 << 30, self.free_memory() // 8)

    def describe(self) -> str:
        card = self._properties
        memory = card["totalGlobalMem"] / (1 << 30)
        return f"{card['name'].decode()}, sm_{card['major']}{card['minor']}, {memory:.0f} GiB"

    def free_memory(self) -> int:
        return self.xp.cuda.runtime.memGetInfo()[0] + self.xp.get_default_memory_pool().free_bytes()

    def out_of_memory(self, error: Exception) -> bool:
        """The driver and cuSOLVER have errors of their own for it."""
        return super().out_of_memory(error) or bool(re.search(OUT_OF_MEMORY, str(error)))

    def shrink(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()
        self.batch_bytes = max(self.batch_bytes // 2, LEAST_BATCH_BYTES)

    def teams(self, count: int, work: float) -> int:
        most = BLOCKS_PER_MULTIPROCESSOR * self._properties["multiProcessorCount"]
        return max(1, min(count, most))

    def parts(self, count: int, most: int) -> int:
        return max(1, min(most, self.teams(count * most, 0) // max(1, count)))

    def launch(self, kernel: Kernel, teams: int, warps: int, *args: Any) -> None:
        if kernel not in self._verified:
            self._verify(kernel)
        block = LANES * max(1, min(warps, MAX_WARPS))
        self._translate(kernel.body)((teams,), (block,), (0, *args))

    def _verify(self, kernel: Kernel) -> None:
        self._verified.add(kernel)  # lets the known-answer case itself launch it
        passed, cause = False, "gave a wrong answer on its known-answer case"
        try:
            passed = kernel.known_answer(self)
        except Exception as error:  # the compiler and the driver raise many types
            if isinstance(error, DeviceError) or self.out_of_memory(error):
                raise
            cause = f"failed on its known-answer case ({first_line(error)})"
        finally:
            if not passed:
                self._verified.discard(kernel)
        if not passed:
            raise DeviceError(
                f"GPU kernel {kernel.name} {cause}; run `gpu-cd doctor`, or use device=cpu"
            )

    def to_host(self, array: Array) -> np.ndarray:
        return self.xp.asnumpy(array)

    def eigenvalues(self, matrices: Array) -> np.ndarray:
        count, order = matrices.shape[:2]
        values = self.empty((count, order), np.float64)
        with self._cupyx.errstate(linalg="raise"):
            if order <= JACOBI_LIMIT:
                for start in range(0, count, 1024):
                    part = slice(start, start + 1024)
                    values[part] = self.xp.linalg.eigvalsh(matrices[part])
            else:
                for index in range(count):
                    values[index] = self.xp.linalg.eigvalsh(matrices[index])
        return self.to_host(values)


def first_line(error: BaseException) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip(" =")]
    return f"{type(error).__name__}: {lines[0] if lines else ''}"


def open_gpu() -> Gpu:
    """The current CUDA device. Raises whatever CuPy raises if there is none."""
    import cupy
    import cupyx

    from gpu_cd.backend.cuda_dialect import translate

    return Gpu(cupy, cupyx, translate)

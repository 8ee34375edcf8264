"""A stand-in for the part of CuPy that gpu_cd uses. It refuses to mix with host arrays."""

import contextlib
from types import SimpleNamespace

import numpy as np


class DeviceArray:
    __array_ufunc__ = None

    def __init__(self, values):
        self.values = values
        self.shape, self.dtype, self.ndim = values.shape, values.dtype, values.ndim

    def __array__(self, *args, **keywords):
        raise TypeError("implicit conversion of a device array to NumPy")

    def __len__(self):
        return len(self.values)

    def __getitem__(self, index):
        return DeviceArray(self.values[_on_device(index)])

    def __setitem__(self, index, value):
        self.values[_on_device(index)] = _on_device(value)

    def reshape(self, *shape):
        return DeviceArray(self.values.reshape(*shape))

    def astype(self, dtype):
        return DeviceArray(self.values.astype(dtype))

    def sum(self, axis):
        return DeviceArray(self.values.sum(axis))


for _name in ("__add__", "__sub__", "__mul__", "__rmul__", "__truediv__"):
    setattr(
        DeviceArray,
        _name,
        lambda a, b, name=_name: DeviceArray(getattr(a.values, name)(_on_device(b))),
    )


def _on_device(value):
    if isinstance(value, np.ndarray | list):
        raise TypeError("a host array where a device array is needed")
    return value.values if isinstance(value, DeviceArray) else value


class FakeCupy:
    def __init__(self):
        self._downloaded = 0  # bytes
        card = {"name": b"Emulator", "major": 9, "minor": 0, "multiProcessorCount": 1}
        runtime = SimpleNamespace(
            getDevice=lambda: 0,
            getDeviceProperties=lambda index: card | {"totalGlobalMem": 1 << 30},
            memGetInfo=lambda: (1 << 30, 1 << 30),
        )
        self.cuda = SimpleNamespace(runtime=runtime)
        self.linalg = SimpleNamespace(eigvalsh=lambda a: DeviceArray(np.linalg.eigvalsh(a.values)))

    def get_default_memory_pool(self):
        return SimpleNamespace(free_bytes=lambda: 0, free_all_blocks=lambda: None)

    def empty(self, shape, dtype):
        """Filled with rubbish, so that an entry left unwritten shows."""
        values = np.empty(shape, dtype)
        values.reshape(-1).view(np.uint8)[:] = 0xCD
        return DeviceArray(values)

    def zeros(self, shape, dtype):
        return DeviceArray(np.zeros(shape, dtype))

    def full(self, shape, value, dtype):
        return DeviceArray(np.full(shape, value, dtype))

    def cumsum(self, array, axis, dtype):
        return DeviceArray(np.cumsum(array.values, axis, dtype))

    def asarray(self, array):
        return array if isinstance(array, DeviceArray) else DeviceArray(np.array(array))

    def asnumpy(self, array):
        self._downloaded += array.values.nbytes
        return array.values.copy()


FAKE_CUPYX = SimpleNamespace(errstate=lambda linalg: contextlib.nullcontext())

"""A GPU without a GPU: the product's own `Gpu` class, launching its CUDA C++ on the host."""

import importlib.util
import os
import shutil
import struct
import subprocess

import numpy as np

from gpu_cd.backend.gpu import Gpu
from tests.emulator import compiler
from tests.emulator.arrays import FAKE_CUPYX, DeviceArray, FakeCupy


def missing_requirement():
    if not shutil.which("g++"):
        return "the GPU emulator needs g++"
    if not importlib.util.find_spec("cupy"):
        return "the GPU emulator needs CuPy: install the `emulator` extra"
    return None


class KernelFault(Exception):
    pass


class EmulatedGpu(Gpu):
    """`edit` changes the C++ before it is built, to plant faults."""

    def __init__(self, sanitizer=None, edit=lambda code: code):
        super().__init__(FakeCupy(), FAKE_CUPYX, lambda body: lambda *a: self._run(body, *a))
        self.sanitizer, self.edit = sanitizer, edit
        self.launched = {}  # each kernel's latest arguments

    def teams(self, count, work):
        return min(4, super().teams(count, work))  # so that a block takes several graphs

    def parts(self, count, most):
        return 2  # so that blocks share a graph

    def _run(self, body, grid, block, arguments):
        self.launched[body] = arguments
        types = compiler.signature(arguments)
        source = compiler.transpile(body, types)
        program = compiler.host_program(self.edit(source.code), source.func_name, self.sanitizer)

        buffers, encoded = {}, []  # views of one array share a buffer
        for value, kind in zip(arguments, types, strict=True):
            if isinstance(value, DeviceArray):
                place = value.values.ctypes.data, value.values.nbytes
                buffers.setdefault(place, value.values.reshape(-1).view(np.uint8))
                encoded.append(np.array([list(buffers).index(place), *value.shape]).tobytes())
            else:
                encoded.append(kind.dtype.type(value).tobytes())
        request = [struct.pack("IIq", *grid, *block, len(buffers))]
        request += [struct.pack("q", len(data)) + data.tobytes() for data in buffers.values()]

        # The sanitizers' fixed address ranges clash with address randomisation.
        command = ["setarch", "-R", program] if self.sanitizer else [program]
        options = {"ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "halt_on_error=1"}
        done = subprocess.run(
            command,
            input=b"".join(request + encoded),
            capture_output=True,
            env=os.environ | options,
        )
        if done.returncode:
            raise KernelFault(done.stderr.decode()[:3000] or f"exit status {done.returncode}")
        reply = np.frombuffer(done.stdout, np.uint8)
        for data in buffers.values():
            data[:], reply = reply[: len(data)], reply[len(data) :]

"""From a kernel and its arguments to CUDA C++, and from that to a cubin or a host program."""

import functools
import hashlib
import itertools
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.emulator.arrays import DeviceArray

SHIM = Path(__file__).with_name("shim.hpp")
BUILD = Path(__file__).parents[2] / "build" / "emulator"


def signature(arguments, narrow=True):
    """The types that cupyx.jit would compile for. Arrays over 2 GiB are not `narrow`."""
    from cupyx.jit import _cuda_typerules, _cuda_types

    def kind(value):
        if isinstance(value, DeviceArray):
            return _cuda_types.CArray(
                value.dtype, value.ndim, value.values.flags.c_contiguous, narrow
            )
        if not np.isscalar(value):
            raise TypeError(f"{type(value)} cannot be passed to a kernel")
        return _cuda_typerules.get_ctype_from_scalar("numpy", value)

    return tuple(map(kind, arguments))


@functools.cache
def transpile(body, types):
    from cupyx.jit import _compile, _cuda_types

    from gpu_cd.backend.cuda_dialect import translate

    kernel = translate(body)
    attributes = ['extern "C"', "__global__"]
    return _compile.transpile(kernel._func, attributes, kernel._mode, types, _cuda_types.void)


def resource_report(source, architecture):
    """Compile with NVRTC, as CuPy would, and return what ptxas says."""
    import io

    import cupy
    from cuda import core, pathfinder

    own = Path(cupy.__file__).parent / "_core" / "include"
    bundled = [own / "cupy" / "_cccl" / name for name in ("cub", "thrust", "libcudacxx")]
    folders = [own, *bundled, pathfinder.find_nvidia_header_directory("cudart")]
    options = core.ProgramOptions(
        arch=architecture,
        std="c++17",
        define_macro=["CUPY_JIT_MODE", "CUB_DISABLE_BF16_SUPPORT"],
        include_path=list(map(str, folders)),
        ptxas_options=["-v"],
        device_as_default_execution_space=True,
        no_cache=True,
    )
    headers = "".join(f"#include <cupy/{name}.cuh>\n" for name in ("complex", "carray", "atomics"))
    log = io.StringIO()
    core.Program(headers + source.code, "c++", options).compile("cubin", logs=log)
    return log.getvalue()


@functools.cache
def host_program(code, name, sanitizer=None):
    numbers = itertools.count()
    code = re.sub(r"#include .*", "", code)
    code = re.sub(
        r"__shared__ ([\w ]+) (\w+)\[(\d+)\];",
        lambda m: (
            f"{m[1]}* {m[2]} = shared_memory<{m[1]}, {m[3]}, {next(numbers)}>.of_block[blockIdx.x];"
        ),
        code,
    )
    code = f"{SHIM.read_text()}\n{code}\nint main() {{ return serve({name}); }}\n"
    program = BUILD / hashlib.sha256(f"{sanitizer}{code}".encode()).hexdigest()[:24]
    if not program.exists():
        BUILD.mkdir(parents=True, exist_ok=True)
        flags = [f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all", "-g1"] if sanitizer else []
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            command = ["g++", "-std=c++20", "-O1", "-w", *flags, "-xc++", "-", "-o", f"{folder}/a"]
            built = subprocess.run(command, input=code, text=True, capture_output=True)
            if built.returncode:
                raise RuntimeError(built.stderr[:4000])
            Path(folder, "a").replace(program)
    return program

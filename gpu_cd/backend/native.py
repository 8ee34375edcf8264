"""Compile a plain function, and the plain functions it calls, with Numba."""

import contextlib
import functools
import hashlib
import inspect
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from llvmlite import binding
from numba.extending import register_jitable

from gpu_cd.backend import simd

_registered: set[Callable[..., Any]] = set(simd.LOWERED)
_lock = threading.Lock()


def helpers(function: Any) -> dict[str, FunctionType]:
    """The Python functions that `function` names."""
    named = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    return {name: value for name, value in named.items() if isinstance(value, FunctionType)}


def _register(function: Any, options: dict[str, Any]) -> None:
    if function not in _registered:
        _registered.add(function)
        register_jitable(**options)(function)
        for helper in helpers(function).values():
            _register(helper, options)


@functools.cache
def _source_digest(source: Path) -> str:
    """A digest of every file that code in `source` may inline."""
    package = Path(__file__).parents[1]
    files = [source, *sorted(package.glob("[bk]*/*.py")), *sorted(package.glob("solvers/**/*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@functools.cache
def native(function: Any, allocates: bool = False) -> Callable[..., Any]:
    """`function` as machine code that releases the GIL, cached on disk.

    Unless it `allocates` arrays, it is built without reference counts and fully inlined.
    If it does, its floating-point sums may be reordered, so that they vectorise.
    """
    options: dict[str, Any] = {
        "error_model": "numpy",
        "_nrt": allocates,
        "forceinline": not allocates,
    }
    options["fastmath"] = {"reassoc", "contract", "nsz"} if allocates else False
    digest = _source_digest(Path(inspect.getfile(function)))

    # Numba keys its cache on a closure's contents, so an edit to any helper makes a new entry.
    def entry(*args: Any) -> Any:
        digest  # noqa: B018
        return function(*args)

    # A file for each processor, since unlike nodes that share the cache would race for one.
    entry.__qualname__ = f"{function.__module__}.{function.__name__}.{binding.get_host_cpu_name()}"
    with _lock:
        _register(function, options)
        compiled = numba.njit(nogil=True, **options)(entry)
    with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process
        compiled.enable_caching()
    return compiled

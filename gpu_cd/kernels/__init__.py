"""Kernels written once for both devices: arrays in, arrays out."""

import importlib
import pkgutil

from gpu_cd.backend.device import Kernel


def all_kernels() -> list[Kernel]:
    """Every kernel of this package, for `doctor` and the tests."""
    modules = (
        importlib.import_module(each.name)
        for each in pkgutil.iter_modules(__path__, f"{__name__}.")
    )
    found = (value for module in modules for value in vars(module).values())
    return list(dict.fromkeys(value for value in found if isinstance(value, Kernel)))

"""Users' modules, which register their statistics and models when imported."""

import importlib
import os
import sys
from typing import Any

from gpu_cd.errors import InputError


def import_plugins(modules: Any) -> None:
    for module in [modules] if isinstance(modules, str) else modules:
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise InputError(f"cannot import the plugin {module!r}: {error}") from error

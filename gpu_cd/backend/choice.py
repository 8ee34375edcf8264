"""Choosing a device, and saying why a GPU cannot be used."""

import functools
import importlib.metadata
import logging
import os
from pathlib import Path

from gpu_cd.backend.cpu import CPU
from gpu_cd.backend.device import Device
from gpu_cd.backend.gpu import first_line, open_gpu
from gpu_cd.errors import DeviceError, unknown

NAMES = ("auto", "cpu", "gpu")
log = logging.getLogger(__name__)


def gpu_present() -> bool:
    """Whether the machine has an NVIDIA GPU that has not been hidden from this process."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    return any(Path("/dev").glob("nvidia[0-9]*")) or Path("/usr/lib/wsl/lib/libcuda.so").exists()


def cupy_packages() -> list[str]:
    names = {package.name or "" for package in importlib.metadata.distributions()}
    return sorted(name for name in names if name.startswith("cupy"))


def _explain(error: Exception) -> str:
    packages = cupy_packages()
    if not packages:
        return (
            "CuPy is not installed; install gpu_cd with the extra for your driver, "
            "'.[cuda12]' or '.[cuda13]'"
        )
    if len(packages) > 1:
        return f"{' and '.join(packages)} conflict; keep only the one that matches your driver"
    if "InsufficientDriver" in str(error):
        return f"the NVIDIA driver is missing or too old for {packages[0]}"
    return first_line(error)


@functools.cache
def find_gpu() -> Device | str:
    """The GPU, or the reason why there is no usable one."""
    try:
        return open_gpu()
    except Exception as error:  # a missing package, library, driver or card
        return _explain(error)


@functools.cache
def _automatic() -> Device:
    if not gpu_present() and os.name == "posix":  # spares the import of CuPy
        return CPU
    found = find_gpu()
    if isinstance(found, Device):
        return found
    if gpu_present():
        log.warning("Using the CPU, because the GPU is unusable: %s", found)
    return CPU


def get_device(device: "str | Device" = "auto") -> Device:
    if isinstance(device, Device):
        return device
    if device not in NAMES:
        raise unknown("device", device, NAMES)
    if device != "gpu":
        return CPU if device == "cpu" else _automatic()
    found = find_gpu()
    if isinstance(found, str):
        raise DeviceError(f"no usable GPU: {found}")
    return found

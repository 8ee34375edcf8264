"""Recovering two communities from colored edges."""

from gpu_cd.recovery.recover import recover
from gpu_cd.recovery.result import Recovery

__all__ = ["Recovery", "recover"]

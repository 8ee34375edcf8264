"""Recovering two communities from colored edges."""

from gpu_cd.recovery.estimators import ESTIMATORS, Recovery, recover

__all__ = ["ESTIMATORS", "Recovery", "recover"]

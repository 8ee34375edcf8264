"""Studies: their cells, the work they need, and the tables that result."""

from gpu_cd.simulation.api import load, power, recovery_rate

__all__ = ["load", "power", "recovery_rate"]

"""Studies: their cells, the work they need, and the tables that result."""

from gpu_cd.simulation.api import load, power

__all__ = ["load", "power"]

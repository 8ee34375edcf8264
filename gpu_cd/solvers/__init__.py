"""Solvers for one graph at a time, on the CPU. Plain arrays in and out."""

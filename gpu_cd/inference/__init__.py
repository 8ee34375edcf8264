"""Thresholds, p-values, power and its interval. Plain arrays in and out."""

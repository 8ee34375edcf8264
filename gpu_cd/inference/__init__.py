"""Tests by name, null laws, p-values, power and its interval."""

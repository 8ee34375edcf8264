"""Slow, obvious twins of the product's code. Nothing here imports gpu_cd."""

"""Devices, and the compilation and launch of kernels on them."""

"""Kernels that decode and encode files."""

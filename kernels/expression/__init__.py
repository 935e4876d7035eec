"""Generates the kernels of expressions, and runs those that are wholly native."""

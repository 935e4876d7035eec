"""Generates and evaluates the kernels of expressions."""

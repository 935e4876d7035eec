"""Turns bound expressions into the Python source of kernels."""

"""Kernels that cut CSV and JSON into values, tell what those look like, and spell values as CSV."""

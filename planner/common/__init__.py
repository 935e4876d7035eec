"""Limits, names and trees, which every layer uses."""

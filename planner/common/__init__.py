"""Errors, limits and trees, which every layer uses."""

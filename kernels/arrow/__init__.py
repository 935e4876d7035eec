"""Converts between vectors and Arrow arrays."""

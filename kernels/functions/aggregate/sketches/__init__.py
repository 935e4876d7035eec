"""Approximate aggregates, whose states stay small."""

"""Recursive CTEs."""

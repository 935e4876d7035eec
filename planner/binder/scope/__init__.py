"""Resolves the names of columns and functions."""

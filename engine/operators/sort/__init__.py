"""Sorts and top-N."""

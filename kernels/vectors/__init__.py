"""Columns in memory, and the moves between them."""

"""Reads syntax trees, and spells them as DuckDB does."""

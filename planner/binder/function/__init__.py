"""Binds the calls that involve their query: aggregates, windows, macros and UNNEST."""

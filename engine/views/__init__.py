"""Materialized views: trees of partial results, which follow the files of their sources."""

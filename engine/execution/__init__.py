"""Runs a physical plan: a query, its pipelines, and their tasks. It knows no operator by name."""

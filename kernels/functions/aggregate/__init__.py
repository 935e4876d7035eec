"""The built-in aggregates, one file to a family."""

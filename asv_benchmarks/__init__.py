"""Benchmarks for asv: `make bench`, or `asv run --quick --python=same` for one pass."""

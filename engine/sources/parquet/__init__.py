"""Parquet files. pyarrow parses the footers, and kernels decode the pages."""

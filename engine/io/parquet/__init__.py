"""Parquet files. pyarrow reads the schema, and kernels decode the pages."""

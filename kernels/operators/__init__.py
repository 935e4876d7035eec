"""The kernels of joins, aggregations, sorts, windows and graphs."""

"""Python values with a SQL type of their own, where DuckDB's scripts import them from."""

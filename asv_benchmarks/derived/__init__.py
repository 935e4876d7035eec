"""Times every declared function, cast, aggregate and window function beside DuckDB."""

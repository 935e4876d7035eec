"""The `duckdb_` table functions, which list what the catalog holds."""

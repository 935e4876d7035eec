"""Regular expressions and globs, by the RE2 in Arrow, which is the library that DuckDB uses too."""

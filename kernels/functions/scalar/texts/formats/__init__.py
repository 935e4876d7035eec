"""printf and format, as the {fmt} library that DuckDB uses has them."""

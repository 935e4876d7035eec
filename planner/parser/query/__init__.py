"""The grammar of queries."""

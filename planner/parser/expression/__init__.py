"""The grammar of expressions."""

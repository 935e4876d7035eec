"""SQL expressions that are built from Python objects and operators."""

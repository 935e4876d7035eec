"""Time zones: their rules, and the functions that depend on them."""

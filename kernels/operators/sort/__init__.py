"""A stable sort that refines ties one 64-bit word of the keys at a time."""

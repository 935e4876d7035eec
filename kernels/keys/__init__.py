"""Packing, hashing and sorting keys, for operators and the functions of lists alike."""

"""Pelton: an embedded SQL engine that compiles queries with Numba."""

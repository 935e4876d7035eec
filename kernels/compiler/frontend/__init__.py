"""Walks a kernel's syntax, and has Numba type and lower each operation in it. Imports Numba.

Numba's own front end takes about a millisecond for every operation, which would be most of a first query's
time. Kernels need little of it: their control flow is structured, and they neither allocate nor raise.
"""

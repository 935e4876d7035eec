"""Turns a user's Python function into a Routine, from its bytecode and the objects that it can reach.

The routine does what Python would, or *gives up* on the row, which Python then runs. It has no side effect,
so giving up is always right: it stands for every exception, and for every value that doesn't fit a register.

`interpreter` runs the bytecode on abstract `values`, and calls are inlined. `semantics` says what each
operator and built-in does with each type. Whatever it doesn't list is unsupported, never approximated.
"""

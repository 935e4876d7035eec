"""Shared memory: the arena that the parent accounts for, and the rows that stages keep in it."""

"""Declaring users' Python functions and aggregates, and calling the remote ones."""

"""Binds the items of FROM."""

"""Binds whole statements."""

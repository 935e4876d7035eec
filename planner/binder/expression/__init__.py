"""Binds scalar expressions."""

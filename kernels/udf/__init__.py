"""Compiles users' functions, or calls them as Python."""

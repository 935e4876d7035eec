"""Attached databases that another engine keeps, such as SQLite or PostgreSQL."""

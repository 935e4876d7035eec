"""Binds SELECT and whole queries."""

"""Aggregates that gather their values into a list, a map or JSON."""

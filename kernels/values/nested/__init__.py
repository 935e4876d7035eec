"""Nested values, in the form that `pelton.planner.types.items` describes."""

"""Nested values, in the form that `pelton.planner.items` describes."""

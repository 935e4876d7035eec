"""Bound expressions, logical plans, and facts about them."""

"""Partial results: an aggregation's states, which can be stored, merged, and finalized later."""

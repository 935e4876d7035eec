"""Exact quantiles, the mode and entropy, whose states keep every value."""

"""A query cut at its aggregation: whether it can be, what is kept of it, and the plans for its states."""

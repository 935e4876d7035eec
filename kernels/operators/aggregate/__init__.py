"""Hash aggregation: a table of groups, the states in its rows, and runs of them by partition."""

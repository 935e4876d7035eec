"""Hash aggregation."""

"""Window functions, over rows that are already sorted."""

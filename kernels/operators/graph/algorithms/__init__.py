"""The graph functions, one to a file."""

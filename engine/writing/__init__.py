"""Writes a query's rows to files: encoded by threads as the workers deliver them, staged, then committed."""

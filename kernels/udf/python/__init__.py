"""Users' functions and aggregates while a query runs: compiled, rerun in Python, or plain."""

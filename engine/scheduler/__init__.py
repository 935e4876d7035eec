"""Workers, the tasks that they run, and the admission of queries."""

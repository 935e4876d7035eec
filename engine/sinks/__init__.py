"""The ends of pipelines. Each module holds a sink's part in the tasks, and what later stages read from it."""

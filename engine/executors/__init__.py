"""Where tasks run: in worker processes, on threads, or in the caller."""

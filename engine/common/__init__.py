"""Statistics, the log and a small cache, which every layer uses."""

"""A graph function's stage: storing the edges, numbering the vertices, running it, and reading its answer."""

"""The kernels of ORDER BY with a LIMIT. The sorter itself is in `kernels/keys/`, since others use it too."""

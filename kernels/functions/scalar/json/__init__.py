"""JSON, which is stored as its text. Kernels find their way in that text without building a tree."""

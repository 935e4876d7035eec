"""Comparing, joining and nesting values, for functions and operators alike."""

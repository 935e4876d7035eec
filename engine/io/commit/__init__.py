"""Puts the files of a write in place, all of them or none."""

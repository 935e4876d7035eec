"""Decodes Parquet pages. Files are untrusted: every length and index is checked against its buffer.

Loads and stores may run up to `buffers.PADDING` bytes past a checked range, which every buffer allows.
"""

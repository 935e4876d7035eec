"""Decompresses untrusted bytes: every length and offset is checked.

Loads and stores may run up to `buffers.PADDING` bytes past a checked range, which every buffer allows.
"""

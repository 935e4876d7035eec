"""Helpers on `str` and `bytes`. A text is passed as its address and its size, and built in scratch memory.

A last result that is a bool says whether the others are right. No helper trusts a `str` to be valid UTF-8.
"""

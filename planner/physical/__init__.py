"""Cuts a rewritten plan into pipelines."""

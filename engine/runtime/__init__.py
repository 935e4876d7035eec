"""Runs a physical plan, stage by stage."""

"""Rewrites a logical plan into a cheaper one."""

"""Snapshot isolation for the tables and other names that a connection's cursors share."""

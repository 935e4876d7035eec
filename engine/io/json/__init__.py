"""JSON Lines, JSON arrays, and JSON values one after another."""

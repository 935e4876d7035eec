"""How a created table's columns lie in memory."""

"""The tables that SQL creates."""

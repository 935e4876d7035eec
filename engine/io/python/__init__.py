"""pandas frames, and the tables that users write in Python."""

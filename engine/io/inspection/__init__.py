"""Tables about files, and not of their rows."""

"""Tables over files and Python objects, and the writers of files."""

"""Functions of text, whose characters are code points."""

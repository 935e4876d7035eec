"""The grammar of the other statements."""

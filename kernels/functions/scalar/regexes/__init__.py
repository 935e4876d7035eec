"""Regular expressions and globs: by a matcher of our own where it can, and else by the RE2 in Arrow."""

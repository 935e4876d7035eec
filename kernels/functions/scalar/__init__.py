"""The built-in scalar functions, operators and casts, one file to a family."""

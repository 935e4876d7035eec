"""How built-in functions are declared, and how they are found by name."""

"""The parts of `Result`, each of which builds on the one before it."""

"""The settings, and the values that they allow."""

"""Carries out the statements that change a table's rows."""

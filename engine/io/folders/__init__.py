"""Many files as one table, whatever their format."""

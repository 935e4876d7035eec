"""What users call: connections, cursors and results."""

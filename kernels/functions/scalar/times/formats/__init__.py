"""`strftime` and `strptime`."""

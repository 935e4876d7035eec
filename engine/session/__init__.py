"""Names, transactions, prepared statements, and the running of one query."""

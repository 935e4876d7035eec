"""What the caller does with a query's rows."""

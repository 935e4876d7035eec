"""Tables in SQLite and PostgreSQL, which are read and written through ADBC."""

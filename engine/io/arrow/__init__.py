"""Arrow tables, streams and IPC files."""

"""Tables, and the readers that turn their splits into batches."""

"""Streaming operators. Each takes a batch and yields batches, of which an empty one is a chance to pause."""

"""Evaluates any expression over batches, by fused kernels, unfused ones, Arrow and Python."""

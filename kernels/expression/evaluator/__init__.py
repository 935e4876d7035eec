"""Evaluates expressions over batches, by fused or unfused kernels."""

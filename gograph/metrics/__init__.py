"""Evaluation metrics, in JAX."""

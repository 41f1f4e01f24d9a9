"""Explaining a score by taking evidence away. No JAX."""

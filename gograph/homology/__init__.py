"""Homology search with DIAMOND, and its cache. No JAX."""

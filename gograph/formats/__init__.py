"""One file format a module. No JAX."""

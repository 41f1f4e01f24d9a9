"""Results as HTML pages and plots. No JAX."""

"""From parsed files to datasets: identifiers, labels, splits, networks, storage. No JAX."""

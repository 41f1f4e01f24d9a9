"""From scores to the probability that a term is right."""

"""DEEPred: many small perceptrons on sequence descriptors, each for a few terms."""

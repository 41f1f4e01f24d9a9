"""`best`: a perceptron and label transfer, combined by stacking."""

"""Building blocks that run on the accelerator and know nothing of models."""

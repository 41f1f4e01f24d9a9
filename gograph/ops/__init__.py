"""Array operations that run on the device and know nothing of models."""

"""Measuring runs and prediction files against held-out labels."""

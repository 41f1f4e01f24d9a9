"""Annotating proteins with a trained model."""

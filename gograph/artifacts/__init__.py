"""Trained models as files: the bundle, and formats for other tools."""

"""Flax modules. They know no files and no datasets."""

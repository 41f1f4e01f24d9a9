"""Training runs and trained models, on disk and in memory."""

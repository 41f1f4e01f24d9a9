"""The one training step and the one loop."""

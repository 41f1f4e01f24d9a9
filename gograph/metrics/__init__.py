"""Scores against labels, on the device."""

from gograph.metrics.hierarchy import propagate
from gograph.metrics.validation import calibration, fmax

__all__ = ["calibration", "fmax", "propagate"]

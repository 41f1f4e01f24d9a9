"""Scores against labels, on the device."""

from gograph.metrics.dense import aupr, m_aupr, precision_recall, smin, term_auc
from gograph.metrics.hierarchy import propagate
from gograph.metrics.information import information_accretion
from gograph.metrics.validation import best_threshold, fmax, weighted_fmax

__all__ = [
    "aupr",
    "best_threshold",
    "fmax",
    "information_accretion",
    "m_aupr",
    "precision_recall",
    "propagate",
    "smin",
    "term_auc",
    "weighted_fmax",
]

"""Resampling the proteins, for intervals and for paired tests."""

from functools import lru_cache
from typing import Any

import numpy as np

from gograph.core.arrays import Floats, Ints

CONFIDENCE = 0.95


@lru_cache(maxsize=32)
def samples(proteins: int, resamples: int) -> Ints:
    """[1 + resamples, proteins] how often each protein counts: once in the first row.

    The draws depend on nothing else, so any two predictors of the same proteins are paired.
    """
    rng = np.random.default_rng(0)
    counts = np.ones((1 + resamples, proteins), np.uint8)
    for row in counts[1:]:
        row[:] = np.bincount(rng.integers(proteins, size=proteins), minlength=proteins)
    counts.flags.writeable = False
    return counts


def interval(values: Floats) -> list[float]:
    """The percentile interval of a metric, from its [1 + resamples] values."""
    tail = (1 - CONFIDENCE) / 2
    return list(np.quantile(values[1:], [tail, 1 - tail]).tolist())


def paired_test(first: Floats, second: Floats) -> dict[str, Any]:
    """The first predictor's metric less the second's, its interval, and a two-sided p-value."""
    difference = first - second
    rarer = min((difference[1:] <= 0).sum(), (difference[1:] >= 0).sum())
    return {
        "difference": float(difference[0]),
        "interval": interval(difference),
        "p": min(float(2 * (rarer + 1) / len(difference)), 1.0),
    }

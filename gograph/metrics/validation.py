"""What training and prediction need from validation labels."""

from functools import reduce
from operator import add

import numpy as np

from gograph.core.arrays import Floats
from gograph.core.ontology import Ontology
from gograph.core.scores import Scores
from gograph.core.task import Labels
from gograph.metrics.bootstrap import samples
from gograph.metrics.hierarchy import by_term, propagate
from gograph.metrics.pairs import Pairs, true_pairs
from gograph.metrics.protocols import PROTOCOLS
from gograph.metrics.thresholds import Curve, Sweep, cuts_of, ratio

THRESHOLDS = PROTOCOLS["deepgraphgo"].thresholds


def fmax(scores: Scores, labels: Labels) -> float:
    """Fmax at thresholds 0, 0.01, … 1, with no propagation. True terms with no score are missed."""
    return float(_curve(scores, labels).f.max())


def calibration(scores: Scores, labels: Labels, ontology: Ontology) -> tuple[float, Floats]:
    """For propagated scores, the threshold of Fmax and the precision at 0, 0.01, … 1.

    Precision is the share of all pairs at or above a score that are true. It is made to never
    fall as the score rises, since the few pairs at the top give a noisy share.
    """
    curve = _curve(propagate(scores, ontology), labels)
    precision = np.maximum.accumulate(ratio(curve.correct, curve.predicted)[0])
    return float(THRESHOLDS[1 + curve.f[0, 1:].argmax()]), precision.astype(np.float32)


def _curve(scores: Scores, labels: Labels) -> Curve:
    """Stays on the device that holds the scores, so models on other devices validate at once."""
    sizes, rows = np.diff(labels.matrix.indptr).astype(np.float64), scores.chunk_rows
    sweep = Sweep(cuts_of(THRESHOLDS), sizes, samples(len(labels), 0))
    truth = labels.matrix[:, scores.terms]
    curves = [sweep.curve(len(labels), rows, [], [])] if not len(labels) else []
    for positions, given in scores.chunks():
        block = by_term(given)
        correct, _ = true_pairs(block, truth[positions])
        curves.append(sweep.curve(positions[0], rows, [Pairs(block)], correct))
    return reduce(add, curves)

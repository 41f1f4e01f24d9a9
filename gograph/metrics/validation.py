"""What training and prediction need from validation labels."""

import numpy as np

from gograph.core.arrays import Floats
from gograph.core.ontology import Ontology
from gograph.core.scores import Scores
from gograph.core.task import Labels
from gograph.metrics.bootstrap import samples
from gograph.metrics.hierarchy import propagate
from gograph.metrics.pairs import ROWS, Pairs, block_of, true_pairs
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
    sizes = np.diff(labels.matrix.indptr).astype(np.float64)
    sweep = Sweep(cuts_of(THRESHOLDS), sizes, samples(len(labels), 0))
    truth = labels.matrix[:, scores.terms]
    sums = [] if len(labels) else [sweep.sums(0, [], [])]
    # Sums are fetched at the end, so the device counts one block while the host readies the next.
    for start in range(0, len(labels), ROWS):
        block = block_of(scores, start)
        correct, _ = true_pairs(block, truth[start : start + ROWS])
        sums.append(sweep.sums(start, [Pairs(block)], correct))
    return sweep.curve(np.sum(sums, 0, np.float64))

"""What training and prediction need from validation labels."""

import jax
import numpy as np
from jax import numpy as jnp

from gograph.core.arrays import Floats
from gograph.core.ontology import Ontology
from gograph.core.scores import Scores
from gograph.core.task import Labels
from gograph.metrics.hierarchy import propagate

THRESHOLDS = np.arange(101) / 100


@jax.jit
def _sums(block: jax.Array, truth: jax.Array, sizes: jax.Array, scored: jax.Array) -> jax.Array:
    guess = jnp.round(block * 100).astype(jnp.int32)
    level = guess - (block < jnp.asarray(THRESHOLDS, jnp.float32)[guess])
    rows = jnp.arange(len(block))[:, None]
    empty = jnp.zeros((len(block), 101))
    predicted, correct = (
        jax.lax.cumsum(empty.at[rows, level].add(x), 1, reverse=True) * scored[:, None]
        for x in (1.0, truth * 1.0)
    )
    parts = correct / predicted.clip(1), correct / sizes[:, None], predicted > 0, correct, predicted
    return jnp.stack(parts).sum(1)


def _sweep(scores: Scores, labels: Labels) -> tuple[Floats, Floats, Floats]:
    truth, sizes = labels.matrix[:, scores.terms], np.diff(labels.matrix.indptr)
    total = np.zeros((5, 101))
    for positions, block in scores.chunks():
        rows = np.resize(positions, scores.chunk_rows)
        scored = scores.scored[rows] & (np.arange(len(rows)) < len(positions))
        total += np.asarray(_sums(block, truth[rows].toarray(), sizes[rows], scored))
    precision, recall = total[0] / total[2].clip(1), total[1] / max(len(labels), 1)
    return 2 * precision * recall / (precision + recall).clip(1e-30), total[3], total[4]


def fmax(scores: Scores, labels: Labels) -> float:
    """Fmax at thresholds 0, 0.01, … 1, with no propagation. Unscored true terms are missed."""
    return float(_sweep(scores, labels)[0].max())


def calibration(scores: Scores, labels: Labels, ontology: Ontology) -> tuple[float, Floats]:
    """The best threshold for propagated scores, and the precision at 0, 0.01, … 1."""
    f, correct, predicted = _sweep(propagate(scores, ontology), labels)
    precision = np.maximum.accumulate(correct / predicted.clip(1))
    return float(THRESHOLDS[1 + f[1:].argmax()]), precision.astype(np.float32)

"""Telling real proteins from sequences that only have a protein's composition, by their vectors."""

from typing import NamedTuple

import numpy as np

from gograph.calibration.regression import logistic_regression
from gograph.core.arrays import Bools, Floats, Ints
from gograph.core.proteins import Proteins

DECOYS, REAL = 1200, 6000  # at most, to learn from
FEWEST = 100  # sequences; fewer cannot show that a filter spares real proteins
LONGEST_DECOY = 1000  # longer ones are slow to embed, and easy to recognise
FOLDS = 4
PENALTY = 10.0
CAUGHT = 0.98  # the share of decoys that the threshold is set to reject
SPARED = 0.9  # a filter that would pass a smaller share of real proteins is not used
CONVINCING_BITS = 60  # shuffling a repetitive protein leaves weaker hits than this


def shuffled(sequences: list[bytes]) -> list[bytes]:
    rng = np.random.default_rng(0)
    return [rng.permutation(np.frombuffer(each, np.uint8)).tobytes() for each in sequences]


def training_rows(proteins: Proteins) -> tuple[Ints, Ints]:
    """Proteins to stand for real ones, and those of them that are to be shuffled."""
    assert proteins.sequences is not None and proteins.embeddings is not None
    usable = np.flatnonzero(proteins.sequences.present & proteins.embeddings.present)
    real = np.random.default_rng(0).permutation(usable)[:REAL]
    originals = real[proteins.sequences.lengths[real] <= LONGEST_DECOY][:DECOYS]
    return real, originals if len(originals) >= FEWEST else real[:0]


class DecoyFilter(NamedTuple):
    """A linear function of a protein's vector that is negative for shuffled sequences."""

    weights: Floats  # [width]
    bias: Floats  # []

    @classmethod
    def fit(cls, real: Floats, decoys: Floats) -> "DecoyFilter | None":
        """From [proteins, width] vectors. None if they do not tell the two apart well enough."""
        vectors = np.concatenate([real, decoys])
        is_real = np.arange(len(vectors)) < len(real)
        mean, spread = vectors.mean(axis=0), vectors.std(axis=0) + 1e-6
        design = np.column_stack([np.ones(len(vectors)), (vectors - mean) / spread])
        weights = np.where(is_real, len(decoys) / len(real), 1)
        folds, margins = np.arange(len(vectors)) % FOLDS, np.zeros(len(vectors))
        coefficients = np.zeros(design.shape[1])
        for fold in range(FOLDS):
            fit = folds != fold
            found = logistic_regression(design[fit], is_real[fit], weights[fit], PENALTY)
            margins[~fit] = design[~fit] @ found
            coefficients += found / FOLDS
        # Where the two are far apart, the even point keeps more room for unusual decoys.
        threshold = max(np.quantile(margins[~is_real], CAUGHT), 0)
        if (margins[is_real] > threshold).mean() < SPARED:
            return None
        slopes = coefficients[1:] / spread
        return cls(slopes, np.asarray(coefficients[0] - slopes @ mean - threshold))

    def rejects(self, proteins: Proteins, rows: Ints) -> Bools:
        """The new proteins among `rows` that look shuffled and have no convincing homologue."""
        assert proteins.embeddings is not None
        own = proteins.embeddings.take(rows)
        odd = own.present & (own.vectors @ self.weights + self.bias < 0)
        if proteins.hits:
            hits = proteins.hits.take(rows)
            odd &= ~hits.where(hits.bits >= CONVINCING_BITS).present
        return odd & (proteins.origin[rows] < 0)

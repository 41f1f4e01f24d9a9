"""Labels over thousands of terms as short vectors, for a network to read."""

import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints
from gograph.core.evidence import Hits
from gograph.core.task import Labels
from gograph.methods.best.label_transfer import scaled

BIT_POWER = 1.5  # a hit weighs this power of its bit score


def _balanced(labels: Labels, terms: Ints) -> sparse.csr_array:
    """[proteins, terms] labels, scaled so that well-studied proteins do not outweigh others."""
    sizes = np.diff(labels.matrix.indptr).astype(np.float32)
    return scaled(labels.matrix[:, terms].astype(np.float32), np.sqrt(sizes))


def label_directions(labels: Labels, terms: Ints, count: int) -> Floats:
    """[terms, count] the leading right singular vectors, by Halko et al.'s (2011) method."""
    matrix = _balanced(labels, terms)
    shape = len(terms), min(count, *matrix.shape)
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(2):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    projected = matrix @ basis
    return basis @ np.linalg.eigh(projected.T @ projected)[1][:, ::-1]


class LabelSummaries:
    """Each labelled protein's projection on some directions, and means of those over proteins."""

    def __init__(self, labels: Labels, terms: Ints, directions: Floats) -> None:
        self.rows = labels.rows
        self.codes = 2 * (_balanced(labels, terms) @ directions)

    def mean(self, weights: sparse.csr_array) -> Floats:
        """[rows, directions + 1] under [rows, labelled proteins] weights, and if there are any."""
        total = weights.sum(axis=1)
        return np.column_stack([scaled(weights, total) @ self.codes, total > 0])

    def of_rows(self, rows: Ints) -> Floats:
        """Each row's own summary, as `mean` gives it. Row -1 has none."""
        return self.mean(self._weights(np.arange(len(rows) + 1), rows, np.ones(len(rows), "f4")))

    def of_hits(self, hits: Hits) -> Floats:
        """[queries, directions + 2] the mean over each query's hits, and their total weight."""
        weights = self._weights(hits.offsets, hits.targets, hits.bits**BIT_POWER)
        return np.column_stack([self.mean(weights), np.log1p(weights.sum(axis=1)) / 10])

    def _weights(self, offsets: Ints, targets: Ints, weights: Floats) -> sparse.csr_array:
        kept = np.flatnonzero(np.isin(targets, self.rows))
        columns, starts = np.searchsorted(self.rows, targets[kept]), np.searchsorted(kept, offsets)
        return sparse.csr_array(
            (weights[kept], columns, starts), (len(offsets) - 1, len(self.rows))
        )

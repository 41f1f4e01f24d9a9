"""Seeded predictions and labels over one ontology, in shapes that compile once."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gograph.core.scores import Scores
from gograph.metrics.truth import Truth
from tests.toy import toy_ontology

ONTOLOGY = toy_ontology(np.random.default_rng(7), terms=60)
TERMS = ONTOLOGY.terms_of("bp")[1:]
VOCABULARY = TERMS[:-6]  # the last terms can be true but are never predicted


@dataclass
class Case:
    values: np.ndarray  # [proteins, ontology terms] float64
    labels: np.ndarray  # [proteins, ontology terms] bool, propagated, without roots
    weights: np.ndarray  # [ontology terms]

    @property
    def scores(self):
        return Scores.of(VOCABULARY, self.values[:, VOCABULARY].astype(np.float32))

    @property
    def truth(self):
        return Truth.on(ONTOLOGY, sparse.csr_array(self.labels), TERMS, self.weights)

    def take(self, rows):
        return Case(self.values[rows], self.labels[rows], self.weights)


def case(seed, proteins=300, density=1.0, decimals=2, skill=0.4):
    """Some proteins have no prediction, some only the root, and some terms no positive."""
    rng = np.random.default_rng(seed)
    shape = (proteins, len(ONTOLOGY))
    direct = (rng.random(shape) < 0.02) & np.isin(np.arange(shape[1]), np.delete(TERMS, [-8, -9]))
    labels = ONTOLOGY.propagate(sparse.csr_array(direct)).toarray()
    values = (rng.random(shape) ** 2 * 0.75 + skill * labels * rng.random(shape)).clip(max=1)
    values *= (rng.random(shape) < density) & (rng.random((proteins, 1)) < 0.9)
    values *= np.isin(np.arange(shape[1]), VOCABULARY)
    weights = rng.exponential(size=shape[1]) * (rng.random(shape[1]) < 0.8)
    return Case(values.round(decimals), labels, weights * ~ONTOLOGY.roots)

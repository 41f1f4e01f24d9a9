from dataclasses import replace

import jax
import numpy as np
from pytest import approx
from scipy import sparse

from gograph import metrics
from gograph.core.scores import Scores
from gograph.core.task import Labels
from tests.metrics import oracle
from tests.metrics.cases import ONTOLOGY, TERMS, case

LEVELS = np.arange(101) / 100


def labels_of(given):
    return Labels(np.arange(len(given.labels)), sparse.csr_array(given.labels))


def test_fmax_counts_terms_outside_the_vocabulary_as_missed():
    given = case(0)
    expected = oracle.curve(given.values[:, TERMS], given.labels[:, TERMS], LEVELS)[0].max()
    assert metrics.fmax(given.scores, labels_of(given)) == approx(expected, 1e-6)


def test_later_epochs_compile_nothing(caplog):
    def epoch(seed):
        given = case(seed, density=1 / seed)
        scores = replace(given.scores, compute=lambda at: jax.device_put(given.scores.compute(at)))
        return metrics.fmax(scores, labels_of(given))

    first = epoch(1)
    with jax.log_compiles():
        assert epoch(9) < first
    assert "Compiling" not in caplog.text


def test_no_proteins_score_zero():
    given = case(0).take(slice(0))
    assert metrics.fmax(Scores.of(TERMS, given.values[:, TERMS]), labels_of(given)) == 0


def test_the_threshold_is_of_propagated_scores():
    given = case(2)
    values = oracle.propagated(given.values, ONTOLOGY, "max")[:, TERMS]
    labels = given.labels[:, TERMS]
    threshold = metrics.best_threshold(given.scores, labels_of(given), ONTOLOGY)
    assert threshold == LEVELS[1 + oracle.curve(values, labels, LEVELS[1:])[0].argmax()]

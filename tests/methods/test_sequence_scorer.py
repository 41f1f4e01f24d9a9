"""Inference over several devices."""

import jax
import numpy as np

from gograph.methods.sequence.batches import BLOCK_ROWS, SequenceScorer
from tests.toy import toy_dataset
from tests.training.support import finish, spawn, tiny


def score_on_three_devices_and_on_one():
    sequences = toy_dataset(size=BLOCK_ROWS + 40).proteins.sequences
    rows = np.arange(len(sequences.lengths))[::-1]
    model = tiny("deepgocnn").model(terms=5)
    ensemble = [jax.jit(model.init)(jax.random.key(0), np.zeros((1, 60), np.uint8), None)]
    spread = SequenceScorer(model, ensemble, 60)
    with jax.default_device(jax.devices()[2]):
        alone = SequenceScorer(model, ensemble, 60)
    assert (spread.mesh.size, alone.mesh.size) == (3, 1)
    scores = spread(sequences, rows)
    assert (scores.any(1) == sequences.present[rows]).all()
    np.testing.assert_array_equal(scores, alone(sequences, rows))


def test_prediction_uses_every_device_and_gives_the_same_scores():
    assert finish(spawn(score_on_three_devices_and_on_one, devices=3)) == [0]

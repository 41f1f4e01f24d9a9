from dataclasses import replace

import numpy as np

from gograph.calibration.decoys import DecoyFilter, shuffled
from gograph.core.evidence import Embeddings


def test_shuffling_keeps_the_composition():
    (decoy,) = shuffled([original := b"MKVLAAGIVGLLLAQPSFA"])
    assert decoy != original and sorted(decoy) == sorted(original)


def test_vectors_that_say_nothing_give_no_filter():
    assert DecoyFilter.fit(*np.random.default_rng(0).normal(size=(2, 400, 12))) is None


def test_only_new_proteins_with_odd_vectors_and_no_good_hit_are_rejected(toy):
    real, decoys = np.random.default_rng(0).normal(size=(2, 400, 12)).astype(np.float32)
    found = DecoyFilter.fit(real, decoys + 3)
    rows = np.flatnonzero(toy.proteins.hits.where(toy.proteins.hits.bits > 100).present)[:4]
    vectors = Embeddings(np.float32([[3], [0], [3], [3]]) * np.ones(12), np.ones(4, bool), "")
    hits = toy.proteins.hits.take(np.array([-1, -1, rows[2], -1]))
    origin = np.array([-1, -1, -1, rows[3]])
    new = replace(toy.proteins.take(rows), embeddings=vectors, hits=hits, copy_of=origin)
    rejected = found.rejects(toy.proteins.append(new), len(toy.proteins) + np.arange(4))
    assert rejected.tolist() == [True, False, False, False]

from collections import Counter
from itertools import product

import numpy as np
from Bio.SeqUtils.ProtParam import ProteinAnalysis
from Bio.SeqUtils.ProtParamData import kd

from gograph.core.evidence import AMINO_ACIDS, Sequences
from gograph.methods.logistic.descriptors import biophysical, trimers

RNG = np.random.default_rng(0)
TEXTS = ["", "M", "XXXX", "MKXAAAA", *("".join(RNG.choice([*AMINO_ACIDS], n)) for n in (19, 90))]
SEQUENCES = Sequences.of([text.encode() for text in TEXTS])
ROWS = np.arange(len(TEXTS))


def test_trimers_count_windows_of_known_letters_within_each_sequence():
    names = ["".join(letters) for letters in product(AMINO_ACIDS, repeat=3)]
    for text, row in zip(TEXTS, trimers(SEQUENCES, ROWS).toarray(), strict=True):
        seen = Counter(text[at : at + 3] for at in range(len(text)))
        counts = np.array([seen[name] for name in names])
        np.testing.assert_allclose(row**2, counts / max(counts.sum(), 1), atol=1e-6)


def test_composition_and_hydropathy_match_biopython():
    text, row = TEXTS[-1], biophysical(SEQUENCES, ROWS)[-1]
    analysis = ProteinAnalysis(text)
    counts = analysis.count_amino_acids()
    np.testing.assert_allclose(row[:20] ** 2 * 90, [counts[a] for a in AMINO_ACIDS], atol=1e-4)
    windows = analysis.protein_scale(kd, 19)
    np.testing.assert_allclose(row[128:130], [max(windows), max(windows[:30])], atol=1e-5)


def test_a_description_is_finite_and_ignores_the_sequences_beside_it():
    together = biophysical(SEQUENCES, ROWS)
    assert together.shape == (len(TEXTS), 135) and np.isfinite(together).all()
    alone = np.concatenate([biophysical(SEQUENCES, ROWS[[row]]) for row in ROWS])
    np.testing.assert_allclose(together, alone, atol=1e-6)

import numpy as np
import pytest

from gograph.core.arrays import strings
from gograph.core.ontology import ASPECTS
from gograph.core.predictions import Predictions, rounded
from tests.toy import toy_ontology

CUTS = (0.5, 0.0, 0.75)


def seeded(seed):
    """Predictions from scores that obey the true path rule, with many ties and zeros."""
    rng = np.random.default_rng(seed)
    ontology = toy_ontology(rng)
    given = rng.integers(0, 5, (7, len(ontology))) / 4 * (rng.random((7, len(ontology))) < 0.3)
    given[3] = 0
    values = (given[:, :, None] * ontology.ancestors.toarray()).max(1).astype(np.float32)
    blocks = [
        (ontology.terms_of(aspect), values[:, ontology.terms_of(aspect)], cut)
        for aspect, cut in zip(ASPECTS, CUTS, strict=True)
    ]
    return Predictions.of(ontology, strings("abcdefg"), np.zeros(7, int), blocks), values


def pairs(block):
    return list(zip(block.protein.tolist(), block.term.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(5))
def test_holds_the_pairs_from_the_cut_up_best_first(seed):
    block, values = seeded(seed)
    ontology = block.ontology
    expected = [
        (protein, term)
        for protein, term in np.ndindex(values.shape)
        if values[protein, term] >= CUTS[ontology.aspects[term]]
        and values[protein, term] > 0
        and not ontology.roots[term]
    ]
    expected.sort(key=lambda pair: (pair[0], -values[pair], ontology.depth[pair[1]]))
    assert pairs(block) == expected
    assert block.score.tolist() == [values[pair] for pair in expected]
    assert block.counts[3].tolist() == [0, 0, 0]
    assert block.counts.sum() == len(expected)


@pytest.mark.parametrize("seed", range(5))
def test_any_cap_keeps_the_true_path_rule_through_ties(seed):
    block, _ = seeded(seed)
    parents, roots = block.ontology.parents.toarray(), block.ontology.roots
    for cap in range(1, 30):
        capped = block.capped(cap)
        kept = set(pairs(capped))
        assert (capped.counts.sum(1) == block.counts.sum(1).clip(max=cap)).all()
        for protein, term in kept:
            assert all((protein, up) in kept for up in np.flatnonzero(parents[term] & ~roots))


@pytest.mark.parametrize("seed", range(5))
def test_specific_terms_are_those_with_no_predicted_descendant(seed):
    block, _ = seeded(seed)
    above, held = block.ontology.ancestors.toarray(), pairs(block)
    expected = [
        (protein, term)
        for protein, term in held
        if not any(p == protein and t != term and above[t, term] for p, t in held)
    ]
    assert pairs(block.specific()) == expected
    assert len(block.take(np.zeros(len(block), bool)).specific().capped(3).by_aspect()) == 0


def test_rounding_is_to_three_significant_figures():
    scores = (10 ** np.random.default_rng(0).uniform(-8, 0, 2000)).astype(np.float32)
    scores = np.append(scores, np.float32([1, 0.99996, 0.1, 0.01, 0.0999999]))
    assert rounded(scores).tolist() == [np.float32(f"{score:.3g}") for score in scores.tolist()]

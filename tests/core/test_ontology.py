from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from gograph.core.errors import GographError
from gograph.core.ontology import parse_aspects
from tests.toy import toy_ontology


def walk_up(ontology, term):
    parents = ontology.parents[[term]].indices
    return {term}.union(*(walk_up(ontology, parent) for parent in parents))


@pytest.mark.parametrize("seed", range(5))
def test_propagation_adds_every_ancestor_but_the_root(seed):
    rng = np.random.default_rng(seed)
    ontology = toy_ontology(rng)
    direct = rng.random((20, len(ontology))) < 0.04
    for row, closed in zip(
        direct, ontology.propagate(sparse.csr_array(direct)).toarray(), strict=True
    ):
        expected = set().union(*(walk_up(ontology, term) for term in np.flatnonzero(row)))
        assert set(np.flatnonzero(closed)) == expected - {0, 20, 40}
    children, parents = ontology.parents.nonzero()
    assert (ontology.depth[children] > ontology.depth[parents]).all()


def test_a_cycle_is_named(toy):
    parents = toy.ontology.parents.tolil()
    parents[1, 2] = parents[2, 1] = True
    with pytest.raises(GographError, match=r"cycle through GO:000000[23]"):
        _ = replace(toy.ontology, parents=parents.tocsr()).depth


def test_aspects_come_in_any_case_and_order():
    assert parse_aspects("CC, mf") == parse_aspects(["mf", "cc"]) == ["mf", "cc"]
    with pytest.raises(GographError, match="did you mean 'mf'"):
        parse_aspects("mfo")

"""A small seeded dataset in memory, in which every kind of evidence predicts the labels."""

import numpy as np
import pytest
from scipy import sparse

from gograph.core.arrays import offsets_of, strings
from gograph.core.evidence import AMINO_ACIDS, Embeddings, Hits, Network, Sequences, Signatures
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.proteins import Proteins
from gograph.core.task import Labels, Task
from gograph.data.dataset import Dataset

FAMILIES = 8
TERMS = 20  # in each aspect


def toy_ontology(rng, terms=TERMS):
    parents = np.zeros((3 * terms, 3 * terms), bool)
    for root in range(0, 3 * terms, terms):
        for term in range(1, terms):
            parents[root + term, root + rng.integers((term + 1) // 2, size=2)] = True
    return Ontology(
        ids=strings(f"GO:{term + 1:07d}" for term in range(3 * terms)),
        names=strings(f"term {term + 1}" for term in range(3 * terms)),
        aspects=np.repeat(np.arange(3, dtype=np.int8), terms),
        parents=sparse.csr_array(parents),
        alt_ids={},
        obsolete={},
        slim=np.arange(3 * terms) % terms < 5,
        release="toy",
    )


def strongest_first(values):
    """The offsets, columns and values of a dense matrix's non-zero entries."""
    rows, columns = np.nonzero(values)
    order = np.lexsort((columns, -values[rows, columns], rows))
    rows, columns = rows[order], columns[order].astype(np.int32)
    return offsets_of((values > 0).sum(1)), columns, values[rows, columns].astype(np.float32)


def toy_proteins(rng, family):
    """Every tenth protein is outside the network, and every 23rd has no sequence."""
    size = len(family)
    kin = (family[:, None] == family) & ~np.eye(size, dtype=bool)
    nodes, sequenced = np.arange(size) % 10 != 9, np.arange(size) % 23 != 22

    linked = (rng.random((size, size)) < np.where(kin, 0.3, 0.01)) & np.outer(nodes, nodes)
    weights = np.triu(linked * rng.integers(4, 11, (size, size)) / 10, 1)
    offsets, neighbours, weights = strongest_first(weights + weights.T)
    no_channels = np.zeros((len(weights), 0), np.uint16)

    letters = np.frombuffer(AMINO_ACIDS.encode(), np.uint8)
    ancestors = rng.choice(letters, (FAMILIES, 120))
    mutated = np.where(rng.random((size, 120)) < 0.25, rng.choice(letters, (size, 120)), 0)
    residues = np.where(mutated, mutated, ancestors[family])
    lengths = rng.integers(50, 121, size) * sequenced

    similar = kin & np.outer(sequenced, sequenced) & (rng.random((size, size)) < 0.4)
    starts, targets, bits = strongest_first(similar * rng.integers(50, 200, (size, size)))

    carried = rng.random((size, 30)) < np.where(np.arange(30) // 3 == family[:, None], 0.7, 0.04)
    vectors = rng.normal(size=(FAMILIES, 12))[family] + rng.normal(size=(size, 12)) / 2
    return Proteins(
        ids=strings(f"P{row:05d}" for row in range(size)),
        taxa=rng.choice(np.int32([9606, 10090]), size),
        reference=size,
        sequences=Sequences.of([r[:n].tobytes() for r, n in zip(residues, lengths, strict=True)]),
        signatures=Signatures(strings(f"PF{i:05d}" for i in range(30)), sparse.csr_array(carried)),
        embeddings=Embeddings((vectors * sequenced[:, None]).astype(np.float32), sequenced, ""),
        network=Network(offsets, neighbours, weights, nodes, strings([]), no_channels),
        hits=Hits.of(starts, targets, bits, bits / 2),
    )


def toy_dataset(seed=0, size=240):
    rng = np.random.default_rng(seed)
    ontology = toy_ontology(rng)
    family = rng.integers(FAMILIES, size=size)
    split = rng.choice(4, size, p=[0.6, 0.15, 0.15, 0.1])  # the last part has no labels
    tasks, test = {}, {}
    for aspect in ASPECTS:
        terms = ontology.terms_of(aspect)
        direct = np.zeros((size, len(ontology)), bool)
        direct[np.arange(size), terms[-FAMILIES:][family]] = True
        direct[np.arange(size), rng.choice(terms[1:], size)] |= rng.random(size) < 0.3
        labels = Labels(np.arange(size), ontology.propagate(sparse.csr_array(direct)))
        tasks[aspect] = Task(aspect, ontology, labels.where(split == 0), labels.where(split == 1))
        test[aspect] = labels.where(split == 2)
    return Dataset(ontology, toy_proteins(rng, family), tasks, test, {})


@pytest.fixture(scope="session")
def toy():
    return toy_dataset()

"""A seeded, synthetic stand-in for DeepGraphGO's training data, which is not public in full.

The number of training proteins is the paper's (BP). The other sizes are estimates, and the
network's clusters and hubs are set so that a batch of 40 at k = 30 reaches about 1,190 proteins
in one hop and 24,000 in two.
"""

from pathlib import Path

import numpy as np
from scipy import sparse

from gograph.core.arrays import Ints, offsets_of, strings
from gograph.core.evidence import Network, Signatures
from gograph.core.files import cache_folder
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.proteins import Proteins
from gograph.core.task import Labels, Task
from gograph.data.dataset import Dataset
from gograph.data.store import checksum, save_dataset

PROTEINS, SPECIES, SIGNATURES, TERMS = 189_000, 17, 41_000, 21_000
TRAIN, VALID, TEST = 54_276, 1_570, 925
CLUSTER, DRAWN_EDGES = 300, 70


def long_tailed(rng: np.random.Generator, values: int, size: int, head: float) -> Ints:
    """Draws below `values` whose chance falls as 1 / (rank + head)."""
    ranks = head * (1 + values / head) ** rng.random(size) - head
    return ranks.astype(np.int64).clip(max=values - 1)


def binary(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def network(rng: np.random.Generator, species: Ints) -> Network:
    """Most edges stay in a cluster; the rest go anywhere in the species, mostly to hubs."""
    first, sizes = offsets_of(np.bincount(species))[:-1], np.bincount(species)
    ends = np.repeat(np.arange(PROTEINS), DRAWN_EDGES)
    start, size = first[species[ends]], sizes[species[ends]]
    near = (ends - start) // CLUSTER * CLUSTER + rng.integers(CLUSTER, size=len(ends))
    far = (rng.random(len(ends)) ** 1.6 * size).astype(np.int64) * 7919
    others = start + np.where(rng.random(len(ends)) < 0.74, near, far) % size
    drawn = binary(np.minimum(ends, others), np.maximum(ends, others), (PROTEINS, PROTEINS))
    low, high = (side.astype(np.int64) for side in sparse.triu(drawn, 1).coords)
    scores = np.tile(150 + (rng.random(len(low)) ** 2 * 850).astype(np.int64), 2)
    rows, columns = np.concatenate([low, high]), np.concatenate([high, low])
    packed = np.sort(rows << 32 | (1000 - scores) << 20 | columns)
    return Network(
        offsets=offsets_of(np.bincount(rows, minlength=PROTEINS)),
        neighbours=(packed & 0xFFFFF).astype(np.int32),
        weights=(1 - (packed >> 20 & 0xFFF) / 1000).astype(np.float32),
        present=np.ones(PROTEINS, bool),
        channel_names=strings([]),
        channels=np.zeros((len(packed), 0), np.uint16),
    )


def signatures(rng: np.random.Generator) -> Signatures:
    counts = rng.lognormal(1.8, 0.75, PROTEINS).round().astype(np.int64).clip(max=150)
    columns = rng.permutation(SIGNATURES)[long_tailed(rng, SIGNATURES, counts.sum(), head=20)]
    matrix = binary(np.repeat(np.arange(PROTEINS), counts), columns, (PROTEINS, SIGNATURES))
    return Signatures(strings(f"IPR{i:06d}" for i in range(SIGNATURES)), matrix)


def random_ontology(rng: np.random.Generator, sizes: dict[str, int]) -> Ontology:
    """For each aspect a root, and a tree of so many terms below it."""
    trees = []
    for size in sizes.values():
        terms = np.arange(1, size + 1)
        parents = (rng.random(size) * terms * 0.6).astype(np.int64)
        trees.append(binary(terms, parents, (size + 1, size + 1)))
    aspects = np.repeat(np.int8([*map(ASPECTS.index, sizes)]), [tree.shape[0] for tree in trees])
    ids = strings(f"GO:{term:07d}" for term in range(len(aspects)))
    matrix = sparse.block_diag(trees, format="csr")
    return Ontology(ids, ids, aspects, matrix, {}, {}, np.zeros(len(ids), bool), "synthetic")


def paper_scale(seed: int = 0) -> Dataset:
    rng = np.random.default_rng(seed)
    shares = rng.uniform(0.4, 1.6, SPECIES)
    species = np.sort(rng.choice(SPECIES, PROTEINS, p=shares / shares.sum()))
    ids = strings(f"S{row:06d}" for row in range(PROTEINS))
    proteins = Proteins(
        ids, species + 1, PROTEINS, signatures=signatures(rng), network=network(rng, species)
    )
    dag = random_ontology(rng, {"bp": TERMS})

    def labelled(rows: Ints) -> Labels:
        terms = 1 + rng.permutation(np.arange(8 * len(rows))) % TERMS
        direct = binary(np.arange(len(terms)) // 8, terms, (len(rows), len(dag)))
        return Labels(np.sort(rows), dag.propagate(direct))

    chosen = rng.choice(PROTEINS, TRAIN + VALID + TEST, replace=False)
    train, valid, test = map(labelled, np.split(chosen, [TRAIN, TRAIN + VALID]))
    return Dataset(dag, proteins, {"bp": Task("bp", dag, train, valid)}, {"bp": test}, {})


def stored() -> Path:
    """The workload as a dataset in the user's cache, made once for each version of this file."""
    folder = cache_folder("benchmarks") / f"paper-scale-{checksum(Path(__file__))[:12]}"
    if not folder.exists():
        save_dataset(paper_scale(), folder)
    return folder

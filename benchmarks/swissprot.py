"""Training at Swiss-Prot's size and a tenth of it, on synthetic data with vectors and hits given.

python -m benchmarks.swissprot [--config best] [--set KEY=VALUE]... [--shares 0.1 1]

The whole has 150,000 labelled proteins of 14,000 species, and 30,000 terms. A share of it has that
share of the proteins and species, in the same ontology. Proteins come in families, which share
terms, vectors and hits. Most belong to a few species, as in Swiss-Prot.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import sparse

import gograph
from benchmarks import harness
from benchmarks.workload import binary, long_tailed, random_ontology
from gograph.core.arrays import Ints, offsets_of, strings
from gograph.core.evidence import AMINO_ACIDS, Embeddings, Hits, Sequences
from gograph.core.proteins import Proteins
from gograph.core.task import Labels, Task
from gograph.data.dataset import Dataset
from gograph.data.store import save_dataset
from gograph.taxonomy.tree import taxon_tree

PROTEINS, SPECIES, FAMILY, WIDTH, HITS = 150_000, 14_000, 64, 320, 50
TERMS = {"mf": 7_000, "bp": 20_000, "cc": 3_000}
DIRECT = {"mf": 2, "bp": 5, "cc": 2}  # labels a protein, before propagation
LABELLED, VALID = 0.65, 0.05  # of the proteins in each aspect; and of those


def synthetic_proteins(rng: np.random.Generator, size: int, species: int) -> Proteins:
    tree, family = taxon_tree(), np.arange(size) // FAMILY
    known = rng.choice(tree.taxa[tree.ranks.to_numpy() == "species"], species, replace=False)
    taxa = known[long_tailed(rng, species, size, head=0.3)]
    taxa[rng.choice(size, species, replace=False)] = known
    lengths = rng.integers(100, 1000, size)
    letters = rng.choice(np.frombuffer(AMINO_ACIDS.encode(), np.uint8), lengths.sum())
    vectors = rng.standard_normal((size, WIDTH), np.float32)
    vectors += rng.standard_normal((family[-1] + 1, WIDTH), np.float32)[family]
    relatives = (np.arange(size)[:, None] + np.arange(1, HITS + 1)) % FAMILY
    targets = (FAMILY * family[:, None] + relatives).astype(np.int32).ravel()
    bits = np.sort(rng.uniform(40, 900, (size, HITS)).astype(np.float32))[:, ::-1].ravel()
    return Proteins(
        strings(f"S{row:06d}" for row in range(size)),
        taxa,
        size,
        sequences=Sequences(offsets_of(lengths), letters),
        embeddings=Embeddings(vectors, np.ones(size, bool), ""),
        hits=Hits.of(np.arange(size + 1) * HITS, targets, bits, 20 + bits / 12),
    )


def direct_labels(
    rng: np.random.Generator, rows: Ints, terms: Ints, each: int, width: int
) -> sparse.csr_array:
    """[rows, width]: half of a protein's terms are its family's, and the rest its own."""
    count, shuffled = len(rows) * each, rng.permutation(terms)
    by_family = long_tailed(rng, len(terms), (rows[-1] // FAMILY + 1) * each, head=100)
    inherited = by_family.reshape(-1, each)[rows // FAMILY].ravel()
    own = long_tailed(rng, len(terms), count, head=100)
    chosen = shuffled[np.where(rng.random(count) < 0.5, inherited, own)]
    return binary(np.arange(count) // each, chosen, (len(rows), width))


def swissprot_scale(share: float) -> Dataset:
    rng, size = np.random.default_rng(0), round(share * PROTEINS / FAMILY) * FAMILY
    proteins = synthetic_proteins(rng, size, round(share * SPECIES))
    ontology, is_valid, tasks = random_ontology(rng, TERMS), rng.random(size) < VALID, {}
    for aspect, each in DIRECT.items():
        rows = np.flatnonzero(rng.random(size) < LABELLED)
        direct = direct_labels(rng, rows, ontology.terms_of(aspect)[1:], each, len(ontology))
        labels, valid = Labels(rows, ontology.propagate(direct)), is_valid[rows]
        tasks[aspect] = Task(aspect, ontology, labels.where(~valid), labels.where(valid))
    return Dataset(ontology, proteins, tasks, {}, {})


def store(share: float, folder: str) -> harness.Figures:
    save_dataset(dataset := swissprot_scale(share), folder)
    tasks = dataset.tasks.values()
    return {
        "proteins": len(dataset.proteins),
        "species": len(np.unique(dataset.proteins.taxa)),
        "terms_used": sum(len(task.terms) for task in tasks),
        "labels": sum(task.train.matrix.nnz for task in tasks),
    }


def train(folder: str, config: str, settings: list[str]) -> harness.Figures:
    gograph.train(Path(folder) / "run", Path(folder) / "data", config, set=settings)
    return {}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="best")
    parser.add_argument("--set", action="append", default=[], help="key=value")
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 1])
    parser.add_argument("--out", default="results/swissprot.json")
    options, rows = parser.parse_args(argv), []
    for share in options.shares:
        with tempfile.TemporaryDirectory() as folder:
            sizes = harness.apart(f"{__spec__.name}:store", share=share, folder=f"{folder}/data")
            job = {"folder": folder, "config": options.config, "settings": options.set}
            began = time.perf_counter()
            figures = harness.apart(f"{__spec__.name}:train", {"GOGRAPH_CACHE": folder}, **job)
            rows.append(sizes | figures | {"seconds": time.perf_counter() - began})
    harness.show(f"Training {options.config}, with start-up and compilation", rows)
    harness.save(options.out, {"rows": rows, "settings": options.set})


if __name__ == "__main__":
    main()

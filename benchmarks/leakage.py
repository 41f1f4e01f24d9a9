"""How many of a dataset's held-out proteins have a close relative among its training proteins.

    python -m benchmarks.leakage DATASET [DATASET…] [--sample 1000]

The search is a thorough one (DIAMOND `--more-sensitive`) of the held-out proteins, or of a sample
of them, among the training proteins. It shares nothing with the quick one that made the clusters.
"""

import argparse

import numpy as np

from benchmarks.harness import Figures, save, show
from gograph.core.arrays import Ints
from gograph.core.task import Labels
from gograph.data.store import load_dataset
from gograph.homology.database import ReferenceDatabase

IDENTITY, COVERAGE = 60, 0.8  # per cent, over this share of both sequences
SETTINGS = ("--more-sensitive", "--max-target-seqs", "200", "--evalue", "1e-3", "--algo", "1")


def rows_of(parts: list[Labels]) -> Ints:
    return np.unique(np.concatenate([labels.rows for labels in parts]))


def measure(folder: str, sample: int | None) -> Figures:
    dataset = load_dataset(folder)
    train = rows_of([task.train for task in dataset.tasks.values()])
    valid = rows_of([task.valid for task in dataset.tasks.values()])
    test, sequences = rows_of(list(dataset.test.values())), dataset.proteins.sequences
    held_out = np.union1d(valid, test)
    held_out = held_out[sequences.present[held_out]]
    held_out = np.random.default_rng(0).permutation(held_out)[:sample]
    database = ReferenceDatabase(sequences, train[sequences.present[train]], SETTINGS)
    hits = database.hits(sequences.take(held_out))
    queries = held_out[hits.owners]
    close = hits.identity >= IDENTITY
    close &= hits.query_spans >= COVERAGE * sequences.lengths[queries]
    close &= hits.target_spans >= COVERAGE * sequences.lengths[hits.targets]
    sizes = np.array([len(train), len(valid), len(test)])
    return {
        "dataset": folder,
        "shares": " ".join(f"{share:.4f}" for share in sizes / sizes.sum()),
        "held_out_searched": len(held_out),
        "with_a_close_relative": len(np.unique(queries[close])),
        "per_cent": 100 * len(np.unique(queries[close])) / len(held_out),
    }


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--out", default="results/leakage.json")
    options = parser.parse_args(argv)
    rows = [measure(folder, options.sample) for folder in options.datasets]
    show(f"Training relatives at {IDENTITY}% identity over {COVERAGE:.0%} of both", rows)
    save(options.out, {"rows": rows})


if __name__ == "__main__":
    main()

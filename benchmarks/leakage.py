"""How many of a dataset's held-out proteins have a close relative among its training proteins.

    python -m benchmarks.leakage DATASET [DATASET…]

The search is the thorough one that methods use (DIAMOND `--more-sensitive`), made for the held-out
proteins alone, and not the quick one that `prepare --split cluster` made its clusters from.
"""

import argparse

import numpy as np

from benchmarks.harness import Figures, save, show
from gograph.core.arrays import Ints
from gograph.core.proteins import Proteins
from gograph.core.task import Labels
from gograph.data.store import load_dataset
from gograph.homology.search import search_hits

IDENTITY, COVERAGE = 60, 0.8  # per cent, over this share of both sequences


def rows_of(parts: list[Labels]) -> Ints:
    return np.unique(np.concatenate([labels.rows for labels in parts]))


def count_with_relatives(proteins: Proteins, held_out: Ints, train: Ints) -> int:
    hits, lengths = search_hits(proteins, held_out).hits_of(held_out), proteins.sequences.lengths
    queries = held_out[hits.owners]
    close = np.isin(hits.targets, train) & (hits.identity >= IDENTITY)
    close &= hits.query_spans >= COVERAGE * lengths[queries]
    close &= hits.target_spans >= COVERAGE * lengths[hits.targets]
    return len(np.unique(queries[close]))


def measure(folder: str) -> Figures:
    dataset = load_dataset(folder)
    train = rows_of([task.train for task in dataset.tasks.values()])
    valid = rows_of([task.valid for task in dataset.tasks.values()])
    test, sequences = rows_of(list(dataset.test.values())), dataset.proteins.sequences
    held_out = np.union1d(valid, test)
    held_out = held_out[sequences.present[held_out]]
    close = count_with_relatives(dataset.proteins, held_out, train)
    sizes = np.array([len(train), len(valid), len(test)])
    return {
        "dataset": folder,
        "shares": " ".join(f"{share:.4f}" for share in sizes / sizes.sum()),
        "held_out_with_a_sequence": len(held_out),
        "with_a_close_relative": close,
        "per_cent": 100 * close / len(held_out),
    }


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--out", default="results/leakage.json")
    options = parser.parse_args(argv)
    rows = [measure(folder) for folder in options.datasets]
    show(f"Training relatives at {IDENTITY}% identity over {COVERAGE:.0%} of both", rows)
    save(options.out, {"rows": rows})


if __name__ == "__main__":
    main()

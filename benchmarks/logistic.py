"""`lr-interpro` over all terms, beside scikit-learn fitting one term at a time.

python -m benchmarks.logistic --data DATASET [--aspect bp] [--out results/logistic.json]

scikit-learn's time is extrapolated from a sample of terms, and divided by the number of cores as
if the terms were shared out perfectly. gograph's time includes compilation.

With `--trimers N` it measures instead the memory that `lr-3mer` needs for N training proteins,
which are the dataset's own, repeated.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import Figures
from gograph.data.store import load_dataset

SOLVERS = {
    "lbfgs, defaults": {},
    "liblinear, defaults": {"solver": "liblinear"},
    "lbfgs, converged": {"tol": 1e-8, "max_iter": 10_000},
}


def measure(data: str, aspect: str, sample: int) -> Figures:
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    from gograph.methods.config import load_config
    from gograph.training.context import FitContext

    dataset, method = load_dataset(data), load_config("lr-interpro")
    task, proteins, context = dataset.tasks[aspect], dataset.proteins, FitContext()
    began = time.perf_counter()
    state = method.fit(task, proteins, context)
    seconds = time.perf_counter() - began

    # Evenly spaced by frequency, as a common term takes longer than a rare one.
    places = ((np.arange(sample) + 0.5) / sample * len(task.terms)).astype(int)
    chosen = np.argsort(task.train.counts[task.terms])[places]
    ours = method.predict(state, task, proteins, task.valid.rows).dense()[:, chosen]
    signatures = proteins.signatures.matrix
    signatures = signatures[:, np.unique(signatures[task.train.rows].indices)]
    train, valid = (
        sparse.csr_array(
            (np.ones(part.nnz), np.int32(part.indices), np.int32(part.indptr)), part.shape
        )
        for part in (signatures[task.train.rows], signatures[task.valid.rows])
    )
    columns = task.train.matrix[:, task.terms[chosen]].toarray().T
    rows = []
    for name, settings in SOLVERS.items():
        with threadpool_limits(1):
            began = time.process_time()
            fits = [LogisticRegression(C=method.c, **settings).fit(train, has) for has in columns]
            each = (time.process_time() - began) / sample
        theirs = each * len(task.terms) / len(os.sched_getaffinity(0))
        chances = np.stack([fit.predict_proba(valid)[:, 1] for fit in fits], axis=1)
        rows.append(
            {
                "scikit_learn": name,
                "its_seconds": theirs,
                "gograph_seconds": seconds,
                "speed_up": theirs / seconds,
                "largest_difference": float(np.abs(chances - ours).max()),
            }
        )
    return {"terms": len(task.terms), "rows": rows}


def trimer_memory(data: str, aspect: str, count: int) -> Figures:
    from gograph.core.task import Labels
    from gograph.methods.config import load_config
    from gograph.training.context import FitContext

    dataset = load_dataset(data)
    task = dataset.tasks[aspect].among(dataset.proteins.sequences.present)
    chosen = np.arange(count) % len(task.train)
    proteins = dataset.proteins.without("network").take(task.train.rows[chosen])
    task = replace(task, train=Labels(np.arange(count), task.train.matrix[chosen]))
    began = time.perf_counter()
    # A strong penalty ends the search early. The memory does not depend on it.
    load_config("lr-3mer", {"c": 1e-6}).fit(task, proteins, FitContext())
    return {"proteins": count, "seconds": time.perf_counter() - began}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--aspect", default="bp")
    parser.add_argument("--sample", type=int, default=100, help="terms that scikit-learn fits")
    parser.add_argument("--out", default="results/logistic.json")
    parser.add_argument("--trimers", type=int, metavar="N")
    options = parser.parse_args(argv)
    if options.trimers:
        job = {"data": str(options.data.resolve()), "aspect": options.aspect}
        figures = harness.apart(f"{__spec__.name}:trimer_memory", count=options.trimers, **job)
        harness.show("lr-3mer", [figures])
        harness.save(options.out, figures)
        return
    job = {"data": str(options.data.resolve()), "aspect": options.aspect, "sample": options.sample}
    figures = harness.apart(f"{__spec__.name}:measure", **job)
    harness.show(f"{figures['terms']:,} terms, {options.sample} of them sampled", figures["rows"])
    harness.save(options.out, figures | {"machine": harness.machine()})


if __name__ == "__main__":
    main()

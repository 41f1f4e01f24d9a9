"""An epoch of the paper's three seeds, with and without one stream of sampled batches.

python -m benchmarks.ensemble [--data DATASET] [--steps 400] [--out results/ensemble.json]

It trains through the real loop, on one device, and extrapolates from the second of two short
epochs. The paper's nine models are three such ensembles, one an aspect.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np

from benchmarks import harness, workload
from benchmarks.harness import Figures
from gograph.core.progress import console
from gograph.data.store import load_dataset
from gograph.methods.deepgraphgo.method import DeepGraphGO
from gograph.training.context import FitContext


def epoch_seconds(data: str, aspect: str, steps: int | None, same_batches: bool) -> Figures:
    console.quiet = True
    steps = steps or (20 if jax.default_backend() == "cpu" else 400)
    dataset, lines = load_dataset(data), []
    method = DeepGraphGO(epochs=2, same_batches=same_batches)
    task = dataset.tasks[aspect].among(dataset.proteins.network.present)
    problem = method.problem(task, dataset.proteins)
    # Cut the problem, not the task, so that the output layer keeps all its terms.
    kept = np.random.default_rng(0).permutation(len(task.train)) < steps * method.batch_size
    short = replace(
        problem,
        task=replace(task, train=task.train.where(kept)),
        data=problem.data._replace(rows=problem.data.rows[kept]),
    )
    context = FitContext(history=lines.append, devices=tuple(jax.devices()[:1]))
    method.fit_problems([short], [context])
    step = np.mean([line["train_seconds"] / line["steps"] for line in lines if line["epoch"] == 2])
    return {
        "same_batches": same_batches,
        "step_ms": step * 1e3,
        "epoch_s_a_model": step * len(task.train) / method.batch_size,
    }


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a dataset; by default the synthetic paper-scale one")
    parser.add_argument("--aspect", default="bp")
    parser.add_argument("--steps", type=int, help="of an epoch: 20 on a CPU, else 400")
    parser.add_argument("--out", default="results/ensemble.json")
    options = parser.parse_args(argv)
    data = str(Path(options.data or workload.stored()).resolve())
    job = {"data": data, "aspect": options.aspect, "steps": options.steps}
    target = f"{__spec__.name}:epoch_seconds"
    rows = [harness.apart(target, same_batches=same, **job) for same in (False, True)]
    harness.show("Three seeds of DeepGraphGO; epochs extrapolated, sampling included", rows)
    harness.save(options.out, {"rows": rows, "machine": harness.machine()})


if __name__ == "__main__":
    main()

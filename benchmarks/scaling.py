"""What do more devices buy: batches split over them, or one model on each?

    python -m benchmarks.scaling [--config PRESET] [--set KEY=VALUE]... [--data DATASET] [--out F]

It prints the speed-up measured on 2, 4 and 8 of the visible devices. The default data is the
paper-scale workload.
"""

import argparse
import os
from dataclasses import replace

import jax
import numpy as np

from benchmarks.harness import Figures, apart, save, show
from benchmarks.workload import paper_scale
from gograph.core.progress import console
from gograph.data.dataset import Dataset
from gograph.data.store import load_dataset
from gograph.methods.config import load_config
from gograph.methods.trained import Trained
from gograph.ops import runtime
from gograph.training.context import FitContext


def steps_per_second(method: Trained, dataset: Dataset, devices: int, steps: int) -> float:
    """Summed over the models, in the second of two epochs that are cut to `steps` steps."""
    task, lines = dataset.tasks["bp"], []

    kept = np.random.default_rng(0).permutation(len(task.train)) < steps * method.batch_size
    task = replace(task, train=task.train.where(kept))
    context = FitContext(history=lines.append, devices=tuple(jax.devices()[:devices]))
    replace(method, epochs=2).fit(task, dataset.proteins, context)
    return sum(line["steps"] / line["train_seconds"] for line in lines if line["epoch"] == 2)


def scaling(config: str, settings: list[str], data: str | None, steps: int) -> Figures:
    """Speed-ups over one device. They are None for more devices than there are."""
    runtime.start()
    console.quiet = True
    method, dataset = load_config(config, settings), load_dataset(data) if data else paper_scale()

    def speed(devices: int, parallel: str) -> float:
        models = devices if parallel == "models" else 1
        placed = replace(method, parallel=parallel, ensemble=models)
        return steps_per_second(placed, dataset, devices, steps)

    alone = speed(1, "data") if jax.device_count() > 1 else np.nan
    rows = [
        {
            "devices": devices,
            **{
                parallel: speed(devices, parallel) / alone
                if devices <= jax.device_count()
                else None
                for parallel in ("data", "models")
            },
        }
        for devices in (2, 4, 8)
    ]
    return {"device": jax.devices()[0].device_kind, "speedups": rows}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="deepgraphgo")
    parser.add_argument("--set", dest="settings", action="append", default=[])
    parser.add_argument("--data", type=os.path.abspath)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--out")
    given = vars(parser.parse_args(argv))
    out = given.pop("out")
    figures = apart("benchmarks.scaling:scaling", **given)
    show(f"Speed-up over one {figures['device']}", figures["speedups"])
    if out:
        save(out, figures)


if __name__ == "__main__":
    main()

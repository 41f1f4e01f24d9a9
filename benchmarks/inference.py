"""Scoring every protein of the network, beside the baseline's batch-by-batch inference.

python -m benchmarks.inference [--data DATASET] [--aspect bp] [--out results/inference.json]
"""

import argparse
from pathlib import Path

from benchmarks import harness, workload
from benchmarks.epoch import CONTENDERS

BASELINE_BATCHES = 200


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a dataset; by default the synthetic paper-scale one")
    parser.add_argument("--aspect", default="bp")
    parser.add_argument("--out", default="results/inference.json")
    options = parser.parse_args(argv)
    data = str(Path(options.data or workload.stored()).resolve())
    job = {"data": data, "aspect": options.aspect, "settings": {}}
    ours = harness.apart(f"{CONTENDERS}:gograph_inference", **job)
    env = harness.TORCH_MALLOC | {"JAX_PLATFORMS": "cpu"}
    theirs = harness.apart(f"{CONTENDERS}:torch_inference", env, steps=BASELINE_BATCHES, **job)
    row = ours | {"pytorch_seconds": theirs["seconds"]}
    row["speed_up"] = theirs["seconds"] / ours["seconds"]
    harness.show(f"Whole network; PyTorch extrapolated from {BASELINE_BATCHES} batches", [row])
    harness.save(options.out, row | {"machine": harness.machine()})


if __name__ == "__main__":
    main()

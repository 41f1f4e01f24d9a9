"""`deepgraphgo-fast` as a whole command from an empty cache, beside the paper's recipe.

python -m benchmarks.quick_preset --data DATASET [--run FOLDER] [--out results/quick_preset.json]

The baseline is the steps alone of one `deepgraphgo` model an aspect, extrapolated from a few.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import harness
from benchmarks.epoch import CONTENDERS
from gograph.data.store import load_dataset
from gograph.methods.deepgraphgo.method import DeepGraphGO


def command_seconds(data: Path, run: Path, cache: Path) -> float:
    command = [sys.executable, "-m", "gograph", "train", "--config", "deepgraphgo-fast"]
    env = {key: value for key, value in os.environ.items() if key != "JAX_COMPILATION_CACHE_DIR"}
    began = time.perf_counter()
    subprocess.run(
        [*command, "--data", data, "--out", run],
        cwd=harness.ROOT,
        env=env | {"GOGRAPH_CACHE": str(cache)},
        check=True,
    )
    return time.perf_counter() - began


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=50, help="timed steps of the baseline")
    parser.add_argument("--run", type=Path, help="a new folder to keep the trained run in")
    parser.add_argument("--out", default="results/quick_preset.json")
    options = parser.parse_args(argv)
    data = options.data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        run = (options.run or Path(scratch) / "run").resolve()
        seconds = command_seconds(data, run, Path(scratch) / "cache")
    job = {"data": str(data), "settings": {}, "steps": options.steps}
    steps = {
        aspect: harness.apart(f"{CONTENDERS}:gograph_step", aspect=aspect, **job)
        for aspect in load_dataset(data).tasks
    }
    paper = DeepGraphGO().epochs * sum(each["epoch_seconds"] for each in steps.values())
    row = {"whole_command_s": seconds, "paper_steps_s": paper, "speed_up": paper / seconds}
    harness.show(f"The paper's steps are extrapolated from {options.steps} an aspect", [row])
    harness.save(options.out, row | {"steps": steps, "machine": harness.machine()})


if __name__ == "__main__":
    main()

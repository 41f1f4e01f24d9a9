"""Validation Fmax against wall time, for the presets and the PyTorch baseline.

python -m benchmarks.time_to_accuracy --data DATASET [--aspect mf] [--out results/accuracy]

Each contender trains one model in a fresh process with nothing compiled beforehand, and is scored
on the validation proteins in the network. Hits and embeddings are inputs: have them cached first.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import harness
from benchmarks.harness import Figures

PRESETS = {"deepgraphgo": ["ensemble=1"], "deepgraphgo-fast": [], "best": []}
BASELINE = "PyTorch baseline"


def preset_curve(data: str, aspect: str, preset: str) -> Figures:
    from gograph import metrics
    from gograph.data.store import load_dataset
    from gograph.methods.config import load_config
    from gograph.methods.deepgraphgo.method import DeepGraphGO
    from gograph.training.context import FitContext

    dataset, method = load_dataset(data), load_config(preset, PRESETS[preset])
    method = method.resolve(dataset.proteins)
    task, proteins, points = dataset.tasks[aspect], dataset.proteins, []
    began = time.perf_counter()

    def note(line: Figures) -> None:
        points.append((time.perf_counter() - began, line["valid_fmax"]))

    if isinstance(method, DeepGraphGO):
        method.fit(task, proteins, FitContext(history=note))
        return {"points": points}
    # An ensemble has a score only once it is whole.
    state = method.fit(task, proteins, FitContext())
    valid = task.among(proteins.network.present).valid
    note({"valid_fmax": metrics.fmax(method.predict(state, task, proteins, valid.rows), valid)})
    return {"points": points}


def baseline_curve(data: str, aspect: str) -> Figures:
    from benchmarks.graph_contenders import Setup
    from gograph import metrics
    from gograph.core.scores import Scores

    began = time.perf_counter()
    setup, points, rng = Setup(data, aspect, {}), [], np.random.default_rng(0)
    trainer, valid = setup.torch_trainer(), setup.problem.task.valid
    for _ in range(setup.method.epochs):
        trainer.train(np.array_split(rng.permutation(len(setup.train)), setup.epoch_steps))
        scores = Scores.of(setup.problem.terms, trainer.scores(valid.rows).cpu().numpy())
        points.append((time.perf_counter() - began, metrics.fmax(scores, valid)))
    return {"points": points}


def plot(report: Figures, path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, points in report["curves"].items():
        axes.plot(*zip(*points, strict=True), "o-" if len(points) > 1 else "*", label=name)
    axes.set(xscale="log", xlabel="seconds, compilation included", ylabel="validation Fmax")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_title(report["title"], fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--aspect", default="mf")
    parser.add_argument("--out", type=Path, default=Path("results/accuracy"))
    options = parser.parse_args(argv)
    job, curves = {"data": str(options.data.resolve()), "aspect": options.aspect}, {}
    for preset in PRESETS:
        with tempfile.TemporaryDirectory() as empty:
            env = {"JAX_COMPILATION_CACHE_DIR": empty}
            curve = harness.apart(f"{__spec__.name}:preset_curve", env, preset=preset, **job)
        curves[preset] = curve["points"]
    env = harness.TORCH_MALLOC | {"JAX_PLATFORMS": "cpu"}
    curves[BASELINE] = harness.apart(f"{__spec__.name}:baseline_curve", env, **job)["points"]
    machine = harness.machine()
    title = f"{options.data.name}, {options.aspect.upper()}, {harness.described(machine)}"
    report = {"title": title, "machine": machine, "curves": curves}
    rows = [
        {"contender": name, "seconds": points[-1][0], "best_fmax": max(f for _, f in points)}
        for name, points in curves.items()
    ]
    harness.show(title, rows)
    harness.save(options.out.with_suffix(".json"), report)
    plot(report, options.out.with_suffix(".png"))


if __name__ == "__main__":
    main()

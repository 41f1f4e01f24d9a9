"""DeepGraphGO's epoch time against k, beside the PyTorch baseline.

python -m benchmarks.epoch [--data DATASET] [--k 30] [--compiled] [--repeats 3]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import harness, workload
from benchmarks.harness import Figures

CONTENDERS = "benchmarks.graph_contenders"
KS = (5, 10, 20, 30, 50, 100)


def median(runs: list[Figures]) -> Figures:
    """The run with the middle time, and the times of all."""
    runs = sorted(runs, key=lambda figures: figures["step_ms"])
    return runs[len(runs) // 2] | {"all_step_ms": [figures["step_ms"] for figures in runs]}


def measure(job: Figures, k: int, compiled: bool, repeats: int, speed: float) -> Figures:
    """The contenders take turns, so that a change in the machine's load reaches both."""
    job, env = job | {"settings": {"k": k}}, harness.TORCH_MALLOC | {"JAX_PLATFORMS": "cpu"}

    def each_once() -> Iterator[Figures]:
        yield harness.apart(f"{CONTENDERS}:gograph_step", **job)
        for mode in (False, True)[: 1 + compiled]:
            figures = harness.apart(f"{CONTENDERS}:torch_step", env, compiled=mode, **job)
            yield figures | {"compiled": mode}

    rounds = [list(each_once()) for _ in range(repeats)]
    ours, *baselines = (median(list(runs)) for runs in zip(*rounds, strict=True))
    best = min(baselines, key=lambda figures: figures["step_ms"])
    return {
        "k": k,
        "gograph": ours,
        "pytorch": best,
        "pytorch_all": baselines,
        "speed_up": best["step_ms"] / ours["step_ms"],
        "floor_fraction": ours["floor_bytes"] / speed / (ours["step_ms"] / 1e3),
    }


def summary(result: Figures) -> Figures:
    ours, theirs = result["gograph"], result["pytorch"]
    return {
        "k": result["k"],
        "step_ms": ours["step_ms"],
        "pytorch_ms": theirs["step_ms"],
        "speed_up": result["speed_up"],
        "epoch_s": ours["epoch_seconds"],
        "of_floor": result["floor_fraction"],
        "padding": ours["padding_waste"],
        "compile_s": ours["compile_seconds"],
        "peak_GB": ours["peak_gb"],
        "pytorch_GB": theirs["peak_gb"],
    }


def plot(report: Figures, path: Path) -> None:
    results, machine = report["results"], report["machine"]
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    ks = [result["k"] for result in results]
    for name, label, colour in (
        ("pytorch", "PyTorch", "#c2571a"),
        ("gograph", "gograph", "#1f6fb2"),
    ):
        seconds = [result[name]["epoch_seconds"] for result in results]
        axes.plot(ks, seconds, "o-", color=colour, label=label)
    for result in results:
        point = (result["k"], result["gograph"]["epoch_seconds"])
        label = f"{result['speed_up']:.1f}×"
        axes.annotate(label, point, (0, -14), textcoords="offset points", ha="center")
    axes.set(
        xscale="log", yscale="log", xlabel="k, edges kept a protein", ylabel="seconds an epoch"
    )
    axes.set_xticks(ks, map(str, ks))
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(lambda y, _: f"{y:g}" if f"{y:e}"[0] in "25" else "")
    axes.margins(y=0.15)
    where = harness.described(machine)
    axes.set_title(f"DeepGraphGO, {report['data']}, {where}\n{report['method']}", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a dataset; by default the synthetic paper-scale one")
    parser.add_argument("--aspect", default="bp")
    parser.add_argument("--k", type=int, nargs="+", default=KS)
    parser.add_argument("--steps", type=int, help="timed steps: 50 on a CPU, else 400")
    parser.add_argument("--repeats", type=int, default=1, help="runs to take the median of")
    parser.add_argument("--compiled", action="store_true", help="try torch.compile too")
    parser.add_argument("--out", type=Path, default=Path("results/epoch"), help="for .json, .png")
    options = parser.parse_args(argv)
    machine = harness.machine()
    steps = options.steps or (50 if machine["platform"] == "cpu" else 400)
    data = str(Path(options.data or workload.stored()).resolve())
    job = {"data": data, "aspect": options.aspect, "steps": steps}
    report = {
        "data": Path(data).name if options.data else "synthetic paper-scale workload",
        "method": f"epoch time extrapolated from {steps} steps, sampling included",
        "machine": machine,
        "results": [
            measure(job, k, options.compiled, options.repeats, machine["bytes_a_second"])
            for k in options.k
        ],
    }
    harness.show(f"{report['data']}: {report['method']}", list(map(summary, report["results"])))
    harness.save(options.out.with_suffix(".json"), report)
    plot(report, options.out.with_suffix(".png"))


if __name__ == "__main__":
    main()

"""DeepGOA's and DeepGOCNN's time a batch, beside PyTorch padded to 2,000 and bucketed by length.

python -m benchmarks.sequence [--data DATASET] [--preset deepgoa] [--work training] [--compiled]
"""

import argparse
from itertools import product
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Figures

CONTENDERS = "benchmarks.sequence_contenders"
WORK = ("training", "prediction")
# The batches that gograph, the padded baseline and the bucketed one are timed over: some seconds.
CPU_BATCHES = {"deepgoa": (200, 4, 12), "deepgocnn": (16, 1, 4)}
ACCELERATOR_BATCHES = {"deepgoa": (1000, 100, 16), "deepgocnn": (200, 20, 16)}


def measure(job: Figures, work: str, counts: tuple[int, int, int], compiled: bool) -> Figures:
    """Each baseline is the faster of eager and, if asked for, `torch.compile`."""
    figures = {"gograph": harness.apart(f"{CONTENDERS}:gograph_{work}", count=counts[0], **job)}
    env = harness.TORCH_MALLOC | {"JAX_PLATFORMS": "cpu"}
    for name, count in zip(("padded", "bucketed"), counts[1:], strict=True):
        kind = {"count": count, "training": work == "training", "bucketed": name == "bucketed"}
        tried = [
            harness.apart(f"{CONTENDERS}:pytorch", env, compiled=mode, **kind, **job)
            | {"compiled": mode}
            for mode in (False, True)[: 1 + compiled]
        ]
        figures[name] = min(tried, key=lambda each: each["batch_ms"])
    return figures


def summary(figures: Figures) -> Figures:
    ours = figures["gograph"]["batch_ms"]
    times = {f"{name}_ms": each["batch_ms"] for name, each in figures.items()}
    return times | {f"times_{n}": figures[n]["batch_ms"] / ours for n in ("padded", "bucketed")}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a dataset; by default the demo's human proteins")
    parser.add_argument("--aspect", default="bp")
    parser.add_argument("--preset", nargs="+", choices=CPU_BATCHES, default=list(CPU_BATCHES))
    parser.add_argument("--work", nargs="+", choices=WORK, default=WORK)
    parser.add_argument("--compiled", action="store_true", help="also try torch.compile")
    parser.add_argument("--out", default="results/sequence.json")
    options = parser.parse_args(argv)
    data, machine = options.data and str(Path(options.data).resolve()), harness.machine()
    counts = CPU_BATCHES if machine["platform"] == "cpu" else ACCELERATOR_BATCHES
    rows, results = [], []
    for preset, work in product(options.preset, options.work):
        job = {"data": data, "preset": preset, "aspect": options.aspect}
        figures = measure(job, work, counts[preset], options.compiled)
        rows.append({"preset": preset, "work": work} | summary(figures))
        results.append(rows[-1] | figures)
    harness.show("Milliseconds a batch, with real sequence lengths", rows)
    harness.save(options.out, {"results": results, "machine": machine})


if __name__ == "__main__":
    main()

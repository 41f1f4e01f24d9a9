"""`gograph evaluate` against other evaluators, as whole commands on synthetic predictions.

    python -m benchmarks.evaluate --ontology go.obo --proteins 10000 \
        --baseline cafaeval=ENV/bin/cafaeval --baseline cafaeval-protea=ENV2/bin/cafaeval

Each baseline is the `cafaeval` program of its own environment. `--known` adds known terms and
terms of interest, which only the forks of cafaeval take. With `--in_memory`, it times Fmax on
arrays against a NumPy loop over the thresholds instead.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from benchmarks.harness import Figures, apart, machine, save
from gograph.core.arrays import Floats, Ints
from gograph.core.scores import Scores
from gograph.core.task import Labels
from gograph.formats.lines import output, spelled, texts, write_rows
from gograph.formats.obo import read_obo

ROWS = 500  # predictions for each protein
TRUE_TERMS = 8  # direct annotations for each protein
KNOWN_TERMS = 4  # earlier annotations, for two proteins in three
BATCH = 2000


def generate(obo: str, proteins: int, out: str) -> Figures:
    """Write truth, weights and predictions, with terms drawn from a long tail over all of GO.

    Predictions do not obey the true path rule, have three decimals, and favour the true terms.
    """
    from gograph.metrics.information import information_accretion

    ontology, folder = read_obo(obo), Path(out)
    rng, ids = np.random.default_rng(0), texts(ontology.ids)
    popularity = ~ontology.roots / (rng.permutation(len(ontology)) + 20)
    popularity /= popularity.sum()
    true = rng.choice(len(ontology), (proteins, TRUE_TERMS), p=popularity)
    names = texts(f"T{row:08d}" for row in range(proteins))
    owners = np.repeat(np.arange(proteins), TRUE_TERMS)
    with output(folder / "truth.tsv") as stream:
        write_rows(stream, names.take(owners), ids.take(true.ravel()))

    shape = (proteins, len(ontology))
    labels = sparse.csr_array((np.ones(true.size, bool), (owners, true.ravel())), shape)
    with output(folder / "ia.tsv") as stream:
        weights = pa.array(information_accretion(labels, ontology)).cast(pa.string())
        write_rows(stream, ids, weights)

    with output(folder / "predictions" / "predictions.tsv") as stream:
        for start in range(0, proteins, BATCH):
            own = true[start : start + BATCH]
            drawn = rng.choice(len(ontology), (len(own), 2 * ROWS), p=popularity)
            terms = np.stack([_distinct(row)[:ROWS] for row in np.hstack([own[:, :5], drawn])])
            scores = rng.beta(np.where(np.arange(ROWS) < 5, 3, 0.5), 4, terms.shape)
            rows = np.repeat(np.arange(start, start + len(own)), ROWS)
            rounded = spelled(scores.ravel().round(3).clip(0.001), "{:.3f}".format)
            write_rows(stream, names.take(rows), ids.take(terms.ravel()), rounded)

    annotated = np.repeat(np.flatnonzero(np.arange(proteins) % 3), KNOWN_TERMS)
    with output(folder / "known.tsv") as stream:
        earlier = rng.choice(len(ontology), len(annotated), p=popularity)
        write_rows(stream, names.take(annotated), ids.take(earlier))
    with output(folder / "terms.txt") as stream:
        write_rows(stream, ids.filter(rng.random(len(ontology)) < 0.95))
    return {"rows": proteins * ROWS, "terms": len(ontology)}


def _distinct(values: Ints) -> Ints:
    return values[np.sort(np.unique(values, return_index=True)[1])]


def timed(command: list[object], limit: float, **environment: str) -> Figures:
    """Wall time and the largest process's memory. A command still running at `limit` is ended."""
    began = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        process_group=0,
    )
    deadline = threading.Timer(limit, os.killpg, (process.pid, signal.SIGKILL))
    deadline.start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
    except KeyboardInterrupt:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    finally:
        deadline.cancel()
    seconds = time.perf_counter() - began
    if status and seconds < limit:
        sys.exit(f"{command[0]} failed")
    return {"seconds": seconds, "gigabytes": usage.ru_maxrss / 1e6, "finished": not status}


def whole_commands(options: argparse.Namespace, folder: Path) -> Figures:
    obo = folder / "go.obo"
    with pa.input_stream(options.ontology) as source, obo.open("wb") as plain:
        shutil.copyfileobj(source, plain)
    apart(f"{__spec__.name}:generate", obo=str(obo), proteins=options.proteins, out=str(folder))
    predictions, truth, ia = folder / "predictions", folder / "truth.tsv", folder / "ia.tsv"

    ours = [sys.executable, "-m", "gograph", "evaluate", "--step", 0.001, "--ia", ia]
    ours += ["--predictions", predictions / "predictions.tsv", "--truth", truth, "--ontology", obo]
    known, terms = folder / "known.tsv", folder / "terms.txt"
    ours += ["--known", known, "--terms", terms] if options.known else []
    cache = {"GOGRAPH_CACHE": str(folder / "cache")}
    results = {name: timed(ours, 3600, **cache) for name in ("gograph, first run", "gograph")}
    for name, program in (baseline.split("=", 1) for baseline in options.baseline):
        theirs = [program, obo, predictions, truth, "-out_dir", folder / name, "-ia", ia]
        theirs += ["-no_orphans", "-th_step", 0.001, "-threads", 0, "-log_level", "error"]
        theirs += ["-known", known, "-toi", terms] if options.known else []
        results[name] = timed(theirs, options.limit)

    for name, result in results.items():
        result["ratio"] = result["seconds"] / results["gograph"]["seconds"]
        template = "{seconds:.2f} s, {gigabytes:.2f} GB, {ratio:.1f}x gograph's time"
        if not result["finished"]:
            template = (
                "still running after {seconds:.0f} s, so at least {ratio:.0f}x gograph's time"
            )
        print(f"{name}: {template.format(**result)}")
    return results


def threshold_loop(scores: Floats, truth: np.ndarray) -> float:
    best, sizes = 0.0, truth.sum(1)
    for threshold in np.arange(101, dtype=np.float32) / 100:
        chosen = scores >= threshold
        predicted, correct = np.count_nonzero(chosen, 1), np.count_nonzero(chosen & truth, 1)
        if correct.any():
            precision = (correct[predicted > 0] / predicted[predicted > 0]).mean()
            recall = (correct / sizes).mean()
            best = max(best, 2 * precision * recall / (precision + recall))
    return best


def in_memory(proteins: int, terms: int = 5000) -> Figures:
    from gograph import metrics

    rng = np.random.default_rng(0)
    truth = rng.random((proteins, terms), np.float32) < 30 / terms
    values = (rng.random(truth.shape, np.float32) ** 8 + 0.7 * truth).clip(0, 1.5) / 1.5
    values = values.astype(np.float32)
    scores = Scores.of(np.arange(terms), values)
    labels = Labels(np.arange(proteins), sparse.csr_array(truth))
    np.testing.assert_allclose(metrics.fmax(scores, labels), threshold_loop(values, truth), 1e-5)
    ours = min(timeit.repeat(lambda: metrics.fmax(scores, labels), number=1))
    loop = min(timeit.repeat(lambda: threshold_loop(values, truth), number=1, repeat=2))
    print(f"{proteins:,} x {terms:,}: gograph {ours:.3f} s, NumPy {loop:.2f} s, {loop / ours:.0f}x")
    return {"gograph": {"seconds": ours}, "numpy": {"seconds": loop, "ratio": loop / ours}}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    workload = parser.add_mutually_exclusive_group(required=True)
    workload.add_argument("--ontology", help="the full GO, as an OBO file")
    workload.add_argument("--in_memory", action="store_true")
    parser.add_argument("--proteins", type=int, default=10_000)
    parser.add_argument("--known", action="store_true")
    parser.add_argument("--baseline", action="append", default=[], metavar="NAME=PROGRAM")
    parser.add_argument("--limit", type=float, default=600, help="seconds allowed to a baseline")
    parser.add_argument("--out", default="results/evaluate.json")
    options = parser.parse_args(argv)
    if options.in_memory:
        results = in_memory(options.proteins)
    else:
        with tempfile.TemporaryDirectory() as folder:
            results = whole_commands(options, Path(folder))
    save(options.out, {"machine": machine(), "proteins": options.proteins} | results)


if __name__ == "__main__":
    main()

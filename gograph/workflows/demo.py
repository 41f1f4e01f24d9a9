"""The whole path from raw files to named predictions, on the human data in the package."""

import io
import operator
import shlex
from collections.abc import Iterable
from contextlib import redirect_stdout
from functools import reduce
from pathlib import Path
from textwrap import shorten

import numpy as np

from gograph.annotation.scoring import scored_blocks
from gograph.annotation.targets import TargetBatch
from gograph.core.files import PathLike
from gograph.core.ontology import ASPECTS, parse_aspects
from gograph.data.dataset import Dataset
from gograph.data.store import is_dataset, load_dataset
from gograph.report.dataset import print_dataset
from gograph.report.results import Results, figure, print_table
from gograph.runs.run import Run
from gograph.workflows.demo_data import FOLDER, demo_dataset, prepare_demo
from gograph.workflows.evaluate import evaluate
from gograph.workflows.train import train

CANDIDATES = 128  # test proteins that are annotated at the end
PROTEINS, TERMS = 3, 2  # of those are shown, with so many terms in each aspect


def demo(
    out: PathLike = "gograph-demo", aspect: str | Iterable[str] = ASPECTS, overwrite: bool = False
) -> dict[str, Results]:
    """Leaves `out`/data and `out`/run. Returns the test metrics of "demo" and of "naive"."""
    folder, aspects = Path(out), parse_aspects(aspect)
    data = folder / "data"
    print(f"[1/4] Preparing the bundled human data (its credits: {FOLDER / 'CREDITS.md'})")
    if is_dataset(data) and _fingerprint(data) == _fingerprint(demo_dataset()):
        print(f"{data} holds it already")
    else:
        prepare_demo(data, overwrite)
        print_dataset(load_dataset(data))

    print(
        "\n[2/4] Training the `demo` preset: one small, quick DeepGraphGO, not the paper's recipe"
    )
    run = train(folder / "run", data, "demo", aspects, overwrite=overwrite)

    print("\n[3/4] Evaluating on test proteins (protocol cafa), beside term frequencies (`naive`)")
    with redirect_stdout(io.StringIO()):
        naive = train(folder / "naive", data, "naive", aspects, overwrite=overwrite)
        results = {"demo": evaluate(run.folder), "naive": evaluate(naive.folder)}
    print_table(
        ["", "Proteins", "Fmax", "naive Fmax", "AUPR", "naive AUPR"],
        (
            [key.upper(), f"{results['demo'][key]['proteins']:,}"]
            + [figure(each[key][name]) for name in ("fmax", "aupr") for each in results.values()]
            for key in aspects
        ),
    )

    print(
        f"\n[4/4] Annotating {CANDIDATES} test proteins; here are the {PROTEINS} that score highest"
    )
    first = _show_predictions(run, run.dataset())
    where = shlex.quote(str(run.folder))
    print(f"\nTo see why: gograph explain --run {where} --protein {first}")
    return results


def _fingerprint(folder: Path) -> str:
    return str(load_dataset(folder).manifest["fingerprint"])


def _show_predictions(run: Run, dataset: Dataset) -> str:
    """Prints them, with whether each is among the held-out labels. Returns the first id."""
    bundle, ontology, ids = run.bundle, dataset.ontology, dataset.proteins.ids
    rows = reduce(np.intersect1d, (labels.rows for labels in dataset.test.values()))[:CANDIDATES]
    tests = (test.matrix[np.searchsorted(test.rows, rows)] for test in dataset.test.values())
    known = reduce(operator.add, tests)
    cuts = {aspect: model.threshold for aspect, model in bundle.models.items()}
    block, _ = next(scored_blocks(bundle, TargetBatch(ids[rows], bundle.proteins, rows), cuts))
    best = block.specific().best_in_aspects(TERMS)
    surest = np.argsort(-np.bincount(best.protein, best.score), kind="stable")[:PROTEINS]
    best = best.take(np.isin(best.protein, surest))
    print_table(
        ["Protein", "", "Term", "Name", "Score", "In its test labels"],
        (
            [
                best.ids[protein],
                ASPECTS[ontology.aspects[term]].upper(),
                ontology.ids[term],
                shorten(ontology.names[term], 44, placeholder="…"),
                figure(score),
                "yes" if known[protein, term] else "no",
            ]
            for protein, term, score in zip(best.protein, best.term, best.score, strict=True)
        ),
        labels=4,
    )
    return str(best.ids[best.protein[0]])

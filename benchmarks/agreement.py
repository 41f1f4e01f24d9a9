"""How closely `gograph evaluate` agrees with cafaeval, on a run's test predictions.

    python -m benchmarks.agreement --run RUN --ontology go.obo

The ontology is the dataset's own, uncompressed. cafaeval must be installed.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import gograph
from benchmarks.harness import Figures, save, show
from gograph.formats.lines import output, spelled, texts, write_rows
from gograph.metrics.information import information_accretion
from gograph.runs.run import Run, open_run
from tests.metrics.cafaeval import cafaeval

METRICS = ("fmax", "smin", "weighted_fmax", "weighted_smin")
MODES = ("max", "fill")


def write_inputs(run: Run, folder: Path) -> None:
    """The test proteins, their truth, term weights, and raw scores rounded so that they tie."""
    dataset = run.dataset()
    names, terms = texts(dataset.proteins.ids), texts(dataset.ontology.ids)
    with (
        output(folder / "ids.txt") as ids,
        output(folder / "truth.tsv") as truth,
        output(folder / "ia.tsv") as ia,
        output(folder / "rounded.tsv") as rounded,
    ):
        for aspect, model in run.bundle.models.items():
            labels, own = dataset.test[aspect], dataset.ontology.terms_of(aspect)
            write_rows(ids, names.take(labels.rows))
            rows, columns = labels.matrix.nonzero()
            write_rows(truth, names.take(labels.rows[rows]), terms.take(columns))
            weights = information_accretion(model.task.train.matrix, dataset.ontology)
            write_rows(ia, terms.take(own), spelled(weights[own], repr))

            scores = run.bundle.scores(aspect, run.bundle.proteins, labels.rows)
            values = scores.dense().round(2)
            rows, columns = np.nonzero(values)
            pairs = names.take(labels.rows[rows]), terms.take(scores.terms[columns])
            write_rows(rounded, *pairs, spelled(values[rows, columns], "{:.2f}".format))


def measure(run: Run, obo: Path, folder: Path) -> list[Figures]:
    write_inputs(run, folder)
    gograph.predict(run.folder, folder / "written.tsv", proteins=folder / "ids.txt", format="cafa")
    own, rows = gograph.evaluate(run.folder), []
    truth, ia = folder / "truth.tsv", folder / "ia.tsv"
    for name, modes in {"written": MODES[:1], "rounded": MODES}.items():
        path = folder / f"{name}.tsv"
        expected = cafaeval(obo, path, truth, [{"prop": mode, "ia": ia} for mode in modes])
        for mode, theirs in zip(modes, expected, strict=True):
            ours = gograph.evaluate(
                predictions=path, truth=truth, ontology=obo, ia=ia, propagation=mode
            )
            rows += [
                {
                    "scores": name,
                    "propagation": mode,
                    "aspect": aspect,
                    "relative_error": max(abs(result[m] / theirs[aspect][m] - 1) for m in METRICS),
                    "fmax_less_the_runs": result["fmax"] - own[aspect]["fmax"],
                }
                for aspect, result in ours.items()
            ]
    return rows


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", required=True)
    parser.add_argument("--ontology", required=True, type=Path)
    parser.add_argument("--out", default="results/agreement.json")
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        rows = measure(open_run(options.run), options.ontology.resolve(), Path(folder))
    show("gograph against cafaeval", rows)
    save(options.out, {"rows": rows})


if __name__ == "__main__":
    main()

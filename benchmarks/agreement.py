"""How closely `gograph evaluate` agrees with cafaeval, on a run's test predictions.

    python -m benchmarks.agreement --run RUN --ontology go.obo

The ontology is the dataset's own, uncompressed. cafaeval must be installed. With
`--evaluator_pk CLONE/src` and a dataset split by time, the oracle is CAFA-evaluator-PK, on all
three groups of knowledge, with known terms and terms of interest.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import gograph
from benchmarks.harness import Figures, save, show
from gograph.core.task import Labels
from gograph.formats.lines import output, spelled, texts, write_rows
from gograph.metrics.information import information_accretion
from gograph.runs.evidence import complete_evidence
from gograph.runs.run import Run, open_run
from tests.metrics.cafaeval import cafaeval

MODES = ("max", "fill")


def write_inputs(run: Run, folder: Path, by_knowledge: bool) -> None:
    """The targets, their true and known terms, weights, and scores rounded so that they tie."""
    dataset = run.dataset()
    names, terms = texts(dataset.proteins.ids), texts(dataset.ontology.ids)
    with (
        output(folder / "ids.txt") as ids,
        output(folder / "truth.tsv") as truth,
        output(folder / "known.tsv") as known,
        output(folder / "terms.txt") as interest,
        output(folder / "ia.tsv") as ia,
        output(folder / "rounded.tsv") as rounded,
    ):
        write_rows(interest, terms.filter(np.random.default_rng(0).random(len(terms)) < 0.95))
        for aspect, model in run.bundle.models.items():
            labels, own = dataset.test[aspect], dataset.ontology.terms_of(aspect)
            if by_knowledge:
                everyone, earlier = np.arange(len(names)), dataset.earlier[aspect]
                labels = Labels.of(labels.at(everyone) + dataset.gained[aspect].at(everyone))
                rows, columns = earlier.matrix.nonzero()
                write_rows(known, names.take(earlier.rows[rows]), terms.take(columns))
            write_rows(ids, names.take(labels.rows))
            rows, columns = labels.matrix.nonzero()
            write_rows(truth, names.take(labels.rows[rows]), terms.take(columns))
            weights = information_accretion(model.task.train.matrix, dataset.ontology)
            write_rows(ia, terms.take(own), spelled(weights[own], repr))

            proteins = complete_evidence(run.bundle.method, run.bundle.proteins, labels.rows)
            scores = run.bundle.scores(aspect, proteins, labels.rows)
            values = scores.dense().round(2)
            rows, columns = np.nonzero(values)
            pairs = names.take(labels.rows[rows]), terms.take(scores.terms[columns])
            write_rows(rounded, *pairs, spelled(values[rows, columns], "{:.2f}".format))


def measure(run: Run, obo: Path, folder: Path) -> list[Figures]:
    write_inputs(run, folder, by_knowledge=False)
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
                    "relative_error": relative_error(result, theirs[aspect]),
                    "fmax_less_the_runs": result["fmax"] - own[aspect]["fmax"],
                }
                for aspect, result in ours.items()
            ]
    return rows


def measure_known(run: Run, obo: Path, folder: Path, fork: Path) -> list[Figures]:
    write_inputs(run, folder, by_knowledge=True)
    names = ("rounded.tsv", "truth.tsv", "known.tsv", "terms.txt", "ia.tsv")
    path, truth, known, terms, ia = (folder / name for name in names)
    cases = [{"prop": mode, "ia": ia, "exclude": known, "toi_file": terms} for mode in MODES]
    files = {"predictions": path, "truth": truth, "known": known, "terms": terms, "ia": ia}
    return [
        {
            "propagation": mode,
            "aspect": aspect,
            "proteins": result["proteins"],
            "relative_error": relative_error(result, theirs[aspect]),
        }
        for mode, theirs in zip(MODES, cafaeval(obo, path, truth, cases, fork), strict=True)
        for aspect, result in gograph.evaluate(**files, ontology=obo, propagation=mode).items()
    ]


def relative_error(ours: Figures, theirs: Figures) -> float:
    return max(abs(ours[metric] / theirs[metric] - 1) for metric in theirs)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", required=True)
    parser.add_argument("--ontology", required=True, type=Path)
    parser.add_argument("--evaluator_pk", type=Path)
    parser.add_argument("--out", default="results/agreement.json")
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        given = open_run(options.run), options.ontology.resolve(), Path(folder)
        fork = options.evaluator_pk
        rows = measure_known(*given, fork) if fork else measure(*given)
    show(f"gograph against {'CAFA-evaluator-PK' if fork else 'cafaeval'}", rows)
    save(options.out, {"rows": rows})


if __name__ == "__main__":
    main()

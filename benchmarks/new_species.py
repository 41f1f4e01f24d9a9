"""Annotates a species that training never saw, from its sequences alone, and scores the result.

python -m benchmarks.new_species --data WITHOUT --whole WITH --ontology go.obo [--count 1000]

WITHOUT is a dataset prepared without any of the species' files. WITH has them too, and gives the
sequences to annotate, their true terms and, if it has them, their vectors.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import gograph
from benchmarks import harness
from benchmarks.harness import Figures
from gograph.data.dataset import Dataset
from gograph.data.store import load_dataset
from gograph.formats.embeddings import write_embeddings


def write_species(whole: Dataset, known: Dataset, aspect: str, count: int, folder: Path) -> Figures:
    """Writes a sample's sequences and labels, and returns the arguments that `predict` needs."""
    proteins, task, terms = whole.proteins, whole.tasks[aspect], {}
    wanted = proteins.sequences.present & ~np.isin(proteins.taxa, known.proteins.taxa)
    for labels in filter(None, (task.train, task.valid, whole.test.get(aspect))):
        kept = labels.where(wanted[labels.rows])
        terms |= zip(kept.rows, kept.matrix.tolil().rows, strict=True)
    if not terms:
        raise SystemExit("--whole has no labelled sequence of a species that --data lacks")
    rows = np.sort(np.random.default_rng(0).permutation(list(terms))[:count])
    with (folder / "new.fasta").open("w") as fasta, (folder / "truth.tsv").open("w") as truth:
        for row in rows:
            fasta.write(f">{proteins.ids[row]}\n{proteins.sequences[row].decode()}\n")
            truth.writelines(f"{proteins.ids[row]}\t{t}\n" for t in whole.ontology.ids[terms[row]])
    given = {"fasta": folder / "new.fasta"}
    if vectors := proteins.embeddings:
        given["embeddings"] = folder / "new.npz"
        write_embeddings(
            folder / "new.npz", proteins.ids[rows], vectors.vectors[rows], vectors.model
        )
    return given


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "whole", "ontology"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--aspect", default="mf")
    parser.add_argument("--count", type=int, default=1000, help="proteins drawn at random")
    parser.add_argument("--config", nargs="+", default=["blast-knn", "best"])
    parser.add_argument("--runs", help="a folder to keep the runs in")
    parser.add_argument("--out", default="results/new_species.json")
    options = parser.parse_args(argv)
    whole, known, aspect, rows = (
        load_dataset(options.whole),
        load_dataset(options.data),
        options.aspect,
        [],
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        given = write_species(whole, known, aspect, options.count, folder)
        files = {"truth": folder / "truth.tsv", "ontology": options.ontology}
        for config in options.config:
            run, terms = Path(options.runs or folder) / Path(config).stem, folder / "terms.tsv"
            gograph.train(run, options.data, config, aspect)
            written = gograph.predict(run, terms, format="cafa", min_score=0.01, **given)
            fmax = gograph.evaluate(predictions=terms, aspect=aspect, **files)[aspect]["fmax"]
            counts = {"proteins": written.proteins, "unscored": len(written.unscored)}
            rows.append({"config": config, "fmax": fmax} | counts)
    harness.show(f"{aspect} Fmax on a new species, cafa protocol", rows)
    harness.save(options.out, {"results": rows})


if __name__ == "__main__":
    main()

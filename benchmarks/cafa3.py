"""CAFA3's no-knowledge benchmark, beside the published results.

    python -m benchmarks.cafa3 --data FOLDER [--official] [--methods best naive …] [--validation]

FOLDER has go.obo, train.fasta, train_terms.tsv, train_taxa.tsv, targets.fasta, target_taxa.tsv and
truth.tsv, plain or gzipped; or with --official, the organisers' own files. Each method is trained,
and `predict` then annotates the targets as it would for a user. --validation scores held-out
training proteins instead, and never opens the truth. Finished work in --out is not repeated.
"""

import argparse
from pathlib import Path

import numpy as np

import gograph
from benchmarks import harness
from benchmarks.cafa3_data import Cafa3Files, prepare
from gograph.core.ontology import ASPECTS

CONFIGS = Path(__file__).parent.parent / "configs" / "cafa3"
METHODS = {
    "naive": "naive",
    "blast-knn": "blast-knn",
    "deepgoa": CONFIGS / "deepgoa-reduced.toml",
    "deepgoplus": CONFIGS / "deepgoplus-reduced.toml",
    "best": "best",
}
PUBLISHED = {
    "DeepGOPlus, published": (0.557, 0.390, 0.614),  # Kulmanov and Hoehndorf 2020, the abstract
    "Domain-PFP with BLAST, published": (0.586, 0.398, 0.629),  # its authors' result files
}


def measure(run: Path | None, files: Cafa3Files, out: Path) -> dict[str, harness.Figures]:
    """The test metrics of a run, or of the built-in model, in the benchmark's own GO."""
    flags = {"fasta": files.targets, "taxa": files.target_taxa, "format": "cafa"}
    gograph.predict(run, out, **flags)
    return gograph.evaluate(
        predictions=out, truth=files.truth, ontology=files.ontology, bootstrap=1000
    )


def row(name: str, results: dict[str, harness.Figures]) -> harness.Figures:
    cells = {}
    for aspect in ASPECTS:
        low, high = results[aspect]["intervals"]["fmax"]
        cells[aspect] = f"{results[aspect]['fmax']:.3f} [{low:.3f}, {high:.3f}]"
    mean = np.mean([results[aspect]["fmax"] for aspect in ASPECTS])
    return {"method": name, **cells, "mean": f"{mean:.3f}"}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--official", action="store_true")
    parser.add_argument(
        "--methods", nargs="+", default=list(METHODS), help="also presets, config files or built-in"
    )
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("results/cafa3"))
    given = parser.parse_args(argv)
    out = given.out
    out.mkdir(parents=True, exist_ok=True)
    files = (
        Cafa3Files.official(given.data, out) if given.official else Cafa3Files.in_folder(given.data)
    )
    if not (out / "split.tsv").exists():
        prepare(files, out)

    table, figures = [], {}
    for method in given.methods:
        config = METHODS.get(method, method)
        name = Path(config).stem
        run = (
            None if method == "built-in" else gograph.train(out / name, out / "data", config).folder
        )
        if given.validation:
            figures[name] = gograph.evaluate(run, split="valid", bootstrap=1000)
        else:
            figures[name] = measure(run, files, out / f"{name}.tsv")
        table.append(row(name, figures[name]))
    for name, values in () if given.validation else PUBLISHED.items():
        cells = dict(zip([*ASPECTS, "mean"], [*values, np.mean(values)], strict=True))
        table.append({"method": name} | {key: f"{value:.3f}" for key, value in cells.items()})
    part = "validation" if given.validation else "test"
    harness.show(f"CAFA3 {part} Fmax, with 95% intervals", table)
    harness.save(out / f"{part}.json", figures)


if __name__ == "__main__":
    main()

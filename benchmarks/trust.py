"""Can a biologist believe a model's calls? Calibration, taxon constraints and shuffled proteins.

    python -m benchmarks.trust --data FOLDER [--run RUN] [--species NAME] [--plot curves.png]

FOLDER is as for `benchmarks.cafa3`, and the calls are for CAFA3's targets. With --species they
are instead for a sample of that species' training proteins, under new names; give a run that was
trained with --exclude_species. Without --run, the model is the built-in one.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure
from scipy import sparse

import gograph
from benchmarks import harness
from benchmarks.cafa3_data import Cafa3Files
from gograph.annotation.model import LoadedModel
from gograph.calibration.decoys import shuffled
from gograph.core.ontology import Ontology
from gograph.formats.fasta import read_fasta
from gograph.formats.labels import label_blocks, label_table
from gograph.formats.taxa import taxon_blocks
from gograph.taxonomy import find_taxon, lineage
from gograph.taxonomy.constraints import TaxonConstraints

FEWEST_CALLS = 200  # in a bin that counts
SAMPLE, DECOYS = 1500, 300
ANIMALS, BACTERIA = 33208, 2
# With their descendants: nervous system development, adaptive immune response, animal organ
# development, synapse and muscle contraction.
ANIMAL_ONLY = ("GO:0007399", "GO:0002250", "GO:0048513", "GO:0045202", "GO:0006936")
ORGANELLES = ("GO:0005634", "GO:0005739", "GO:0009536", "GO:0005783", "GO:0005794", "GO:0005773")


def read_truth(path: Path, names: list[str], ontology: Ontology) -> sparse.csr_array:
    """[names, ontology terms] propagated."""
    index, pairs = {name: row for row, name in enumerate(names)}, []
    for block in label_blocks(label_table(path)):
        rows = [index.get(name, -1) for name in block.proteins.to_pylist()]
        pairs.append([rows, ontology.find(block.terms.to_pylist())])
    cells = np.concatenate(pairs, axis=1)
    cells = cells[:, (cells >= 0).all(axis=0)]
    shape = len(names), len(ontology)
    return ontology.propagate(sparse.csr_array((cells[0] >= 0, tuple(cells)), shape))


def cells_of(calls: pa.Table, names: list[str], ontology: Ontology) -> tuple[np.ndarray, ...]:
    index = {name: row for row, name in enumerate(names)}
    rows = np.array([index[name] for name in calls["protein"].to_pylist()], int)
    return rows, ontology.find(calls["term"].to_pylist())


def reliability(
    calls: pa.Table, names: list[str], truth: sparse.csr_array, ontology: Ontology
) -> harness.Figures:
    """Ten bins of stated probability, over the calls of proteins that have labels in the aspect."""
    rows, terms = cells_of(calls, names, ontology)
    labelled = truth @ np.eye(3, dtype=bool)[ontology.aspects]
    kept = labelled[rows, ontology.aspects[terms]]
    stated, true = calls["probability"].to_numpy()[kept], truth[rows[kept], terms[kept]]
    bins = (stated * 10).astype(int).clip(max=9)
    counts = np.bincount(bins, minlength=10)
    counted = counts >= FEWEST_CALLS
    said, was = (np.bincount(bins, each, 10)[counted] / counts[counted] for each in (stated, true))
    return {
        "calls": len(stated),
        "most_overstated": float((said - was).max()),
        "mean_gap": float(np.abs(said - was).mean()),
        "stated": said.tolist(),
        "true": was.tolist(),
    }


def impossible_calls(
    calls: pa.Table, names: list[str], taxa: np.ndarray, ontology: Ontology
) -> harness.Figures:
    rows, terms = cells_of(calls, names, ontology)
    is_animal, is_bacterium = (
        np.array([clade in lineage(taxon) for taxon in taxa.tolist()])[rows]
        for clade in (ANIMALS, BACTERIA)
    )
    animal, organelle = (
        ontology.ancestors[:, ontology.find(each)].sum(axis=1)[terms] > 0
        for each in (ANIMAL_ONLY, ORGANELLES)
    )
    return {
        "animal_terms_outside_animals": int((animal & ~is_animal).sum()),
        "organelles_in_bacteria": int((organelle & is_bacterium).sum()),
    }


def decoy_shares(model: LoadedModel, sequences: dict[str, str]) -> harness.Figures:
    """The shares of some real proteins, and of the same shuffled, that get a term."""
    names = np.random.default_rng(1).permutation(list(sequences))[:DECOYS].tolist()
    decoys = shuffled([sequences[name].encode() for name in names])
    sets = {"real": {name: sequences[name] for name in names}}
    sets["shuffled"] = dict(zip(names, map(bytes.decode, decoys), strict=True))
    return {
        f"{kind}_with_a_term": len(model.predict(each)["protein"].unique()) / len(names)
        for kind, each in sets.items()
    }


def plot(curves: dict[str, harness.Figures], path: Path) -> None:
    figure = Figure(figsize=(4.6, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for name, curve in curves.items():
        axes.plot(curve["stated"], curve["true"], marker="o", label=name)
    axes.set(xlabel="Stated probability", ylabel="Share of calls that are right", aspect=1)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--run")
    parser.add_argument("--species", type=find_taxon)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--out", default="results/trust.json")
    given = parser.parse_args(argv)
    files, model = Cafa3Files.in_folder(given.data), gograph.load(given.run)
    bundle, ontology = model.bundle, model.bundle.ontology

    taxon_of = {}
    for names, taxa in taxon_blocks(files.taxa if given.species else files.target_taxa):
        taxon_of |= dict(zip(names.to_pylist(), taxa.tolist(), strict=True))
    records = list(read_fasta(files.sequences if given.species else files.targets))
    if given.species:
        records = [record for record in records if taxon_of[record.id] == given.species]
        records = [records[i] for i in np.random.default_rng(0).permutation(len(records))[:SAMPLE]]
    names, taxa = [r.id for r in records], np.array([taxon_of[r.id] for r in records])
    truth = read_truth(files.labels if given.species else files.truth, names, ontology)
    names = [f"new-{name}" for name in names] if given.species else names
    sequences = {
        name: record.sequence.decode() for name, record in zip(names, records, strict=True)
    }

    where = {"taxon": given.species} if given.species else {"taxa": files.target_taxa}
    calls = model.predict(sequences, **where)
    curves = {
        "all calls": reliability(calls, names, truth, ontology),
        "most specific": reliability(
            model.predict(sequences, specific=True, **where), names, truth, ontology
        ),
    }
    training = [each.task.train for each in bundle.models.values()]
    ruled_out = TaxonConstraints(ontology, training, bundle.proteins.taxa).ruled_out(truth, taxa)
    checks = impossible_calls(calls, names, taxa, ontology)
    checks["true_labels_ruled_out"] = ruled_out.nnz / truth.nnz
    checks |= {} if given.species else decoy_shares(model, sequences)

    shown = ("calls", "most_overstated", "mean_gap")
    harness.show("Calibration", [{"": n} | {k: c[k] for k in shown} for n, c in curves.items()])
    harness.show("Impossible and unfounded calls", [checks])
    harness.save(given.out, {"curves": curves, "checks": checks})
    if given.plot:
        plot(curves, given.plot)


if __name__ == "__main__":
    main()

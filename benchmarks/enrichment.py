"""Does an enrichment test find what a set of proteins is known for, from predictions alone?

    gograph train --data DATA --config builtin --exclude_species 3702 --aspect cc --out RUN
    python -m benchmarks.enrichment --data CAFA3_FOLDER --run RUN [--species ID] [--term ID]

A species' CAFA3 training proteins are annotated under new names, by a run that never saw their
labels. Those that are known to have the term are then tested against all of them, with gseapy.
"""

import argparse
import tempfile
from pathlib import Path

import gseapy
import numpy as np

import gograph
from benchmarks import harness
from benchmarks.cafa3_data import Cafa3Files
from benchmarks.trust import read_truth
from gograph.formats.fasta import read_fasta
from gograph.formats.taxa import taxon_blocks
from gograph.taxonomy import find_taxon


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--run", required=True)
    parser.add_argument("--species", type=find_taxon, default=3702)
    parser.add_argument("--term", default="GO:0009507", help="by default, the chloroplast")
    given = parser.parse_args(argv)
    files, model = Cafa3Files.in_folder(given.data), gograph.load(given.run)
    ontology, taxa = model.bundle.ontology, model.bundle.proteins.taxa
    if any(given.species in taxa[each.task.known.rows] for each in model.bundle.models.values()):
        raise SystemExit(f"{given.run} has seen labels of {given.species}; use --exclude_species")

    blocks = taxon_blocks(files.taxa)
    own = {name for names, of in blocks for name in names.filter(of == given.species).to_pylist()}
    records = [record for record in read_fasta(files.sequences) if record.id in own]
    truth = read_truth(files.labels, [record.id for record in records], ontology)
    sequences = {f"new-{record.id}": record.sequence.decode() for record in records}
    known = np.array(list(sequences))[truth[:, ontology.ids == given.term].nonzero()[0]].tolist()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "go.gmt"
        gograph.predict(model, out, fasta=sequences, taxon=given.species, format="gmt")
        rows = [line.split("\t") for line in out.read_text().splitlines()]
    gene_sets = {f"{name} ({term})": genes for term, name, *genes in rows}
    found = gseapy.enrich(known, gene_sets, background=list(sequences), outdir=None).results
    best = found.sort_values("P-value")[["Term", "Overlap", "P-value"]].head(5)
    title = f"{len(known):,} proteins with {given.term}, among {len(sequences):,}"
    harness.show(title, best.to_dict("records"))


if __name__ == "__main__":
    main()

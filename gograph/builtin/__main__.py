"""Builds a model as the built-in one was built. See docs/builtin.md."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import gograph
from gograph.core.errors import GographError
from gograph.core.files import check_outputs
from gograph.formats.text import expand
from gograph.runs.builtin import compact, pack
from gograph.runs.bundle import save_bundle


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m gograph.builtin", description=__doc__)
    add = parser.add_argument
    add("--ontology", required=True, help="go-basic.obo")
    add("--annotations", nargs="+", required=True, help="GAFs, or tables of protein and term")
    add("--sequences", nargs="+", required=True, help="FASTA files of the labelled proteins")
    add("--taxa", help="A table of protein and taxon, for FASTA headers that give none")
    add("--labels", required=True, help="What the labels are and how old, for reports to quote")
    add("--set", action="append", default=[], help="key=value, to change a setting")
    add("--out", type=Path, required=True, help="A folder for data/, run/ and model/")
    add("--archive", help="Also pack model/ into this .tar.xz, as the package has it")
    given = parser.parse_args(argv)
    inputs = [given.ontology, given.taxa, *expand(given.annotations), *expand(given.sequences)]
    check_outputs([given.archive], inputs)

    # Preparing is quick and gives the same dataset again, so a stopped training resumes.
    gograph.prepare(
        ontology=given.ontology,
        annotations=given.annotations,
        sequences=given.sequences,
        taxa=given.taxa,
        split="none",
        out=given.out / "data",
        overwrite=True,
    )
    run = gograph.train(given.out / "run", given.out / "data", "builtin", set=given.set)
    description = {"labels": given.labels} | {
        key: run.record[key] for key in ("valid_fmax", "seconds")
    }
    save_bundle(replace(compact(run.bundle), description=description), given.out / "model")
    if given.archive:
        pack(given.out / "model", given.archive)
    print(f"Next: gograph predict --run {given.out / 'model'} --fasta proteins.faa --out terms.tsv")


if __name__ == "__main__":
    try:
        main()
    except GographError as error:
        sys.exit(f"gograph: {error}")

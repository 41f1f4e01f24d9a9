"""The benchmark on a few proteins, laid out as the organisers' archives are."""

import json
import shutil

import pytest

from benchmarks import cafa3
from tests import kingdoms as k
from tests.inputs import write

FAMILIES = [
    {"F": k.HEXOKINASE, "P": k.PHOTOSYNTHESIS, "C": k.CHLOROPLAST},
    {"F": k.DIMER, "P": k.TRANSLATION, "C": k.MITOCHONDRION},
]


def member(number):
    return k.residues(number % 2, 80) + k.residues(100 + number, 20)


@pytest.mark.skipif(not shutil.which("diamond"), reason="DIAMOND is not installed")
def test_the_official_files_are_read_and_only_no_knowledge_targets_count(tmp_path):
    def put(name, lines):
        (path := tmp_path / "cafa3" / name).parent.mkdir(parents=True, exist_ok=True)
        write(path, "\n".join(lines) + "\n")

    put("gene_ontology_edit.obo.2016-06-01", [k.obo_text()])
    training = {f"P{10000 + n}": n for n in range(60)}
    put("training/uniprot_sprot_exp.fasta", (f">{p}\n{member(n)}" for p, n in training.items()))
    rows = (f"{p}\t{t}\t{a}" for p, n in training.items() for a, t in FAMILIES[n % 2].items())
    put("training/uniprot_sprot_exp.txt", rows)
    # Like proteins of one species would be held out for validation together.
    put("training/train_taxa.tsv", (f"{p}\t{3702 + n}" for p, n in training.items()))
    targets = {f"T3702{n:07d}": n for n in range(60, 65)}
    put(
        "Target files/target.3702.fasta", (f">{t} A_ARATH\n{member(n)}" for t, n in targets.items())
    )
    *listed, limited = targets
    for aspect, letter in {"mfo": "F", "bpo": "P", "cco": "C"}.items():
        put(f"benchmark/lists/{aspect}_all_type1.txt", listed)
        truth = [f"{t}\t{FAMILIES[targets[t] % 2][letter]}" for t in listed]
        truth.append(f"{limited}\t{FAMILIES[1][letter]}")  # which its homologues get wrong
        put(f"benchmark/groundtruth/leafonly_{aspect.upper()}.txt", truth)

    out = tmp_path / "out"
    flags = ["--official", "--methods", "naive", "blast-knn"]
    cafa3.main([f"--data={tmp_path / 'cafa3'}", f"--out={out}", *flags])
    assert (out / "target_taxa.tsv").read_text() == "".join(f"{t}\t3702\n" for t in listed)
    figures = json.loads((out / "test.json").read_text())
    for aspect in ("mf", "bp", "cc"):
        assert figures["naive"][aspect]["fmax"] < figures["blast-knn"][aspect]["fmax"] == 1

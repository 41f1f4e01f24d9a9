"""Results by gene, and the files that enrichment tools and genome browsers read."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import gograph
from gograph import GographError
from gograph.annotation import targets
from gograph.annotation.genes import GeneMerger
from gograph.core.arrays import strings
from gograph.core.predictions import Predictions, Routes
from tests import kingdoms as k
from tests.annotating import read_table, scores_in

HITS = {
    "t1.1": {k.PLANT: 300, k.BACTERIUM: 100},
    "t2.1": {k.ANIMAL: 100},
    "t3.1": {},
    "t1.2": {k.PLANT: 100, k.BACTERIUM: 100},
}
GFF = "##gff-version 3\n" + "".join(
    f"chr1\t.\t{kind}\t1\t90\t.\t+\t.\t{attributes}\n"
    for kind, attributes in [
        ("gene", "ID=g1;"),
        ("mRNA", "ID=t1.1;Parent=g1"),
        ("mRNA", "ID=t1.2;Parent=g1"),
        ("gene", "ID=g2;Ontology_term=SO:0000704;Note=caf%C3%A9"),
        ("mRNA", "ID=t2.1;Parent=g2"),
        ("gene", "ID=g3"),
        ("mRNA", "ID=t3.1;Parent=g3"),
    ]
)
G1 = [k.HEXOKINASE, k.DIMER, k.PHOTOSYNTHESIS, k.TRANSLATION, k.CHLOROPLAST]


@pytest.fixture
def write(tmp_path):
    (gff := tmp_path / "genes.gff3").write_text(GFF)

    def write(format, **flags):
        flags = k.queries(tmp_path, HITS) | {"gff": gff, "min_score": 0.1} | flags
        return gograph.predict(k.kingdoms_run(), tmp_path / format, format=format, **flags).out

    return write


@pytest.mark.parametrize("batch", [1, 100])
def test_a_gene_has_the_best_score_of_its_isoforms(write, monkeypatch, tmp_path, batch):
    proteins = scores_in(write("table", gff=None))
    monkeypatch.setattr(targets, "JOINED", batch)
    (genes := tmp_path / "genes.csv").write_text("gene,protein\ng1,t1.1\ng1,t1.2\ng2,t2.1\n")
    for flags in ({"report": tmp_path / "page.html"}, {"gff": None, "genes": genes}):
        found = {}
        for row in read_table(write("table", **flags)):
            assert row["term"] not in found.setdefault(row["gene"], {})
            found[row["gene"]][row["term"]] = float(row["score"])
        first, second = proteins["t1.1"], proteins["t1.2"]
        assert found["g1"] == {term: max(first[term], second[term]) for term in first}
        assert found["g2"] == proteins["t2.1"] and len(found) == 2
    assert "<b>3</b> genes" in (tmp_path / "page.html").read_text()


def test_gff3_gains_only_ontology_terms(write, tmp_path):
    (windows := tmp_path / "windows.gff3").write_bytes(GFF.replace("\n", "\r\n").encode())
    g2 = ",".join([k.NERVES, k.PROTEASOME, k.MITOCHONDRION])
    expected = GFF.replace("ID=g1;", f"ID=g1;Ontology_term={','.join(G1)};")
    expected = expected.replace("SO:0000704", f"SO:0000704,{g2}")
    assert write("gff3", gff=windows).read_bytes() == expected.replace("\n", "\r\n").encode()
    out = write("gff3")
    assert out.read_text() == expected
    if shutil.which("gt"):
        subprocess.run(["gt", "gff3validator", out], check=True)


def test_gene2go_gmt_and_the_summary(write):
    assert write("gene2go").read_text().splitlines()[1:] == [f"g1\t{','.join(G1)}"]
    sets = {line.split("\t")[0]: line for line in write("gmt").read_text().splitlines()}
    assert sets[k.CYTOPLASM] == f"{k.CYTOPLASM}\tcytoplasm\tg2\tg1"
    assert sets[k.CATALYSIS] == f"{k.CATALYSIS}\tcatalytic activity\tg1"
    rows = {row["gene"]: row for row in read_table(write("summary"))}
    assert rows["g1"]["ec"] == "2.7.1.1" and rows["g3"]["terms"] == ""
    assert rows["g1"]["biological_process"] == "photosynthesis; translation"


def test_a_gaf_follows_gos_rules(write):
    lines = [line.split("\t") for line in write("gaf").read_text().splitlines()[4:]]
    rows = {(row[1], row[4]): (row[3], row[7]) for row in lines}
    assert not {k.BINDING, k.PROTEIN_BINDING} & {term for _, term in rows}
    assert rows["g1", k.HEXOKINASE] == ("enables", f"UniProtKB:{k.PLANT}")
    assert rows["g1", k.DIMER] == ("enables", "gograph:g1")
    assert rows["g2", k.PROTEASOME][0] == "part_of"
    assert rows["g2", k.MITOCHONDRION][0] == "located_in"


def test_goatools_and_gseapy_read_the_files(write):
    from goatools.anno.gaf_reader import GafReader
    from gseapy.parser import read_gmt

    found = GafReader(str(write("gaf", specific=True))).get_ns2assc()
    assert {term for genes in found.values() for term in genes["g1"]} == set(G1)
    assert read_gmt(str(write("gmt")))[k.CHLOROPLAST] == ["g1"]


def test_the_enrichment_recipe_of_the_docs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/annotate.md").read_text()
    (recipe,) = re.findall(r"```python\n(.*?)```", page.partition("## Enrichment")[2], re.DOTALL)[
        :1
    ]
    hits = {f"g{i}": {k.PLANT if i < 8 else k.BACTERIUM: 99} for i in range(30)}
    monkeypatch.chdir(tmp_path)
    gograph.predict(
        k.kingdoms_run(), "go.gmt", format="gmt", aspect="cc", **k.queries(tmp_path, hits)
    )
    Path("changed.txt").write_text("\n".join(list(hits)[:7]))
    Path("measured.txt").write_text("\n".join(hits))
    exec(recipe, names := {})
    best = names["ranked"].iloc[0]
    assert best["Term"] == f"chloroplast ({k.CHLOROPLAST})" and best["Adjusted P-value"] < 0.001


@pytest.mark.parametrize(
    ("format", "flags", "message"),
    [
        ("gff3", {"gff": None}, "give it as --gff"),
        ("gmt", {"specific": True}, "leave out --specific"),
        ("table", {"genes": "genes.tsv"}, "give one"),
        ("table", {"fasta": {"other": k.residues(0)}, "hits": None}, "none of the proteins"),
        ("cafa", {"author": "Our Lab"}, "one word"),
        ("cafa", {"author": "Lab", "keywords": "orthology"}, "did you mean 'ortholog'"),
    ],
)
def test_a_mistake_is_named(write, tmp_path, format, flags, message):
    with pytest.raises(GographError, match=message):
        write(format, **flags)
    assert not (tmp_path / format).exists()


def test_a_gene_is_scored_in_an_aspect_if_any_isoform_is(toy):
    ids, blank = strings(["a", "b"]), strings(["", ""])
    routes = {"mf": strings(["node", "unscored"]), "bp": strings(["unscored", "best hit"])}
    block = Predictions.none(toy.ontology, ids, np.zeros(2, int))
    merge = GeneMerger(list(ids), lambda protein: ["g1", "g2"], "genes.tsv")
    _, merged = merge(block, Routes(ids, routes, dict.fromkeys(routes, blank), blank))
    assert merged.ids.tolist() == ["g1", "g2"]
    assert [each.tolist() for each in merged.routes.values()] == [["node"] * 2, ["best hit"] * 2]

import csv
import gzip
from dataclasses import replace

import numpy as np
import pytest
from Bio.UniProt import GOA

from gograph.annotation.terms import complex_terms
from gograph.core.arrays import strings
from gograph.core.predictions import Predictions, Routes
from gograph.formats.gaf_output import gaf_writer
from gograph.formats.prediction_table import routes_writer, table_writer
from gograph.formats.submission import Entrant, submission_writer

IDS = ["P00750", "=SUM(A1)", '"quoted', "-gene, 1"]


@pytest.fixture
def block(toy):
    ids, names = toy.ontology.ids.copy(), toy.ontology.names.copy()
    ids[41], names[1] = "GO:0032991", "3',5'-cyclic \"x\" binding"
    ontology = replace(toy.ontology, ids=ids, names=names)
    inside = np.flatnonzero(ontology.ancestors.toarray()[:, 41])
    outside = np.setdiff1d(np.arange(41, 60), inside)[0]
    return Predictions.none(ontology, strings(IDS), np.array([9606, 0, 4577, 4577])).with_pairs(
        protein=np.array([0, 0, 1, 2, 3]),
        term=np.array([outside, 1, inside[-1], 1, 1]),
        score=np.float32([1, 0.5, 0.0123, 0.00000456, 0.29]),
        probability=np.float32([0.9, 0.5, 0.0051, np.nan, 0.29]),
    )


@pytest.mark.parametrize(("name", "separator"), [("out.tsv", "\t"), ("out.csv", ",")])
def test_the_table_stays_text_in_a_spreadsheet(block, tmp_path, name, separator):
    with table_writer(tmp_path / name, block.ontology) as write:
        write(block)
    with (tmp_path / name).open() as file:
        rows = list(csv.DictReader(file, delimiter=separator))
    assert [row["protein"] for row in rows] == [*["P00750"] * 2, "'=SUM(A1)", IDS[2], "'-gene, 1"]
    assert rows[0] == {
        "protein": "P00750",
        "term": "GO:0000002",
        "score": "0.500",
        "probability": "0.500",
        "aspect": "MF",
        "name": "3',5'-cyclic \"x\" binding",
    }
    assert [row["probability"] for row in rows[1:]] == ["0.900", "0.005", "", "0.290"]


def test_a_submission_is_three_columns_and_framed_only_on_request(block, tmp_path):
    for name, entrant in [("bare.txt", None), ("framed.txt.gz", Entrant.of("Lab", 2, "Ortholog."))]:
        with submission_writer(tmp_path / name, block.ontology, entrant) as write:
            write(block)
            write(block.take(np.zeros(0, int)))
    bare = (tmp_path / "bare.txt").read_text()
    ids, _, scores = zip(*(line.split("\t") for line in bare.splitlines()), strict=True)
    assert ids == (IDS[0], *IDS)
    assert scores == ("1.00", "0.500", "0.0123", "0.00000456", "0.290")
    framed = gzip.decompress((tmp_path / "framed.txt.gz").read_bytes()).decode()
    *opening, first, second, third, fourth, end = framed.splitlines()
    assert (opening, end) == (["AUTHOR Lab", "MODEL 2", "KEYWORDS ortholog."], "END")
    two_decimals = [line.split("\t")[2] for line in (first, second, third, fourth)]
    assert two_decimals == ["1.00", "0.50", "0.01", "0.29"]


def test_biopython_reads_the_gaf(block, tmp_path):
    complexes = complex_terms(block.ontology)
    with gaf_writer(tmp_path / "out.gaf", block.ontology, "naive", complexes, strings([])) as write:
        write(block)
    lines = (tmp_path / "out.gaf").read_text().splitlines()
    assert lines[0] == "!gaf-version: 2.2"
    assert {line.count("\t") for line in lines if line[0] != "!"} == {16}
    with (tmp_path / "out.gaf").open() as file:
        records = list(GOA.gafiterator(file))
    fields = ("DB", "DB_Object_ID", "Qualifier", "Aspect", "Evidence", "Taxon_ID")
    assert [[record[name] for name in fields] for record in records[:3]] == [
        ["UniProtKB", "P00750", ["enables"], "F", "IEA", ["taxon:9606"]],
        ["UniProtKB", "P00750", ["located_in"], "C", "IEA", ["taxon:9606"]],
        ["gograph", "=SUM(A1)", ["part_of"], "C", "IEA", ["taxon:32644"]],
    ]
    assert len(records) == len(block)


def test_routes_have_a_line_for_each_protein_and_aspect(block, tmp_path):
    routes = {"mf": strings(["node"] * 4), "cc": strings(["best hit", "unscored"] * 2)}
    via = {"mf": strings([""] * 4), "cc": strings(["+P1", ""] * 2)}
    with routes_writer(tmp_path / "routes.tsv") as write:
        write(Routes(block.ids, routes, via, strings(["", "truncated", "", ""])), block.counts)
    assert (tmp_path / "routes.tsv").read_text().splitlines()[:5] == [
        "protein\taspect\troute\tvia\tterms\tnote",
        "P00750\tMF\tnode\t\t1\t",
        "P00750\tCC\tbest hit\t'+P1\t1\t",
        "'=SUM(A1)\tMF\tnode\t\t0\ttruncated",
        "'=SUM(A1)\tCC\tunscored\t\t1\ttruncated",
    ]


def test_a_failure_leaves_the_old_file(block, tmp_path):
    (out := tmp_path / "out.tsv").write_text("old")
    with pytest.raises(KeyboardInterrupt), table_writer(out, block.ontology) as write:
        write(block)
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]

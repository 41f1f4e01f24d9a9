import gzip

import numpy as np
import pytest

from gograph.core.errors import GographError
from gograph.formats import table
from gograph.formats.accretion import read_accretion
from gograph.formats.scores import read_scores

ROWS = [("P00750", "GO:0000002", 0.5), ("P00750", "GO:0000003", 1.0), ("Q9", "GO:0000002", 0.001)]
PLAIN = "P00750\tGO:0000002\t0.50\nP00750\tGO:0000003\t1\nQ9\tGO:0000002\t1e-3\n"
PREAMBLE = (
    "AUTHOR A lab\nMODEL 1\nKEYWORDS homology, machine learning.\nACCURACY 1 PR=0.1; RC=0.2\n"
)
SAVED = {
    "plain": PLAIN,
    "submission": PREAMBLE + PLAIN * 9 + "END\n",
    "short submission": PREAMBLE + PLAIN + "END",
    "spaces": PREAMBLE + PLAIN.replace("\t", " ") + "END\n",
    "kaggle": PLAIN + "Q9\tText\t0.2\tBinds GO:0000009, among others\n",
    "text first": "Q9\tText\t0.2\tBinds things\n" * 200 + PLAIN,
    "table": "protein\tterm\tscore\tname\n" + PLAIN.replace("\n", "\tsome name\n"),
    "windows": "\ufeff" + PLAIN.replace("\t", ",").replace("\n", "\r\n\r\n"),
    "decimal commas": PLAIN.replace("\t", ";").replace(".", ","),
    "spellings": PLAIN.replace("GO:", "go_").replace("P00750", "sp|P00750|TPA_HUMAN"),
    "reordered": "score,term,protein\n" + "".join(f"{s},{t},{p}\n" for p, t, s in ROWS),
}


def rows_of(path):
    rows = read_scores(path)
    columns = zip(rows.protein, rows.term, rows.score, strict=True)
    return [(rows.protein_ids[p], rows.term_ids[t], score) for p, t, score in columns]


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_rows(name, tmp_path):
    (path := tmp_path / "scores.txt").write_bytes(SAVED[name].encode())
    assert sorted(set(rows_of(path))) == ROWS


def test_a_compressed_file_of_several_blocks_keeps_its_order(tmp_path):
    rows = [(f"T{i % 977:0200}", f"GO:{i % 1009:07}", i % 100 / 100) for i in range(40_000)]
    content = "".join(f"{protein}\t{term}\t{score}\n" for protein, term, score in rows)
    assert len(content) > table.BLOCK
    (path := tmp_path / "scores.tsv.gz").write_bytes(gzip.compress(content.encode(), 1))
    assert rows_of(path) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *(
            (f"{PLAIN}Q9\tGO:0000004\t{x}\n", "line 4: .*score")
            for x in ("nan", 1.5, -0.1, "", "9%")
        ),
        (f"{PLAIN}Q9\tGO:0000004\n", "line 4: .*score"),
        (f"{PLAIN}Q9\tbinding\t0.5\n", "line 4: .*GO id"),
        (f"{PLAIN}\tGO:0000004\t0.5\n", "line 4: .*protein id"),
        ("Q9,GO:0000004,0,5\n", "line 1: .*decimal point"),
        (f"MODEL 1\n{PLAIN}END\nMODEL 2\n{PLAIN}END\n", "MODEL 1 and MODEL 2"),
        (f"{PREAMBLE}END\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_a_bad_file_stops_with_the_cause(content, message, tmp_path):
    (path := tmp_path / "scores.txt").write_text(content)
    with pytest.raises(GographError, match=message):
        read_scores(path)


@pytest.mark.parametrize(
    "content",
    [
        "GO:0000002\t1.5\nGO:0000003\t-0.0\nGO:0009999\t7\nGO:0000002\t1.5\n",
        "term;IA\r\nGO:0000003;0\r\nGO:0000002;1,5\r\n",
    ],
)
def test_accretion_is_read_by_term(content, toy, tmp_path):
    (path := tmp_path / "ia.txt").write_text(content)
    weights = read_accretion(path, toy.ontology)
    assert weights[1:3].tolist() == [1.5, 0]
    assert np.isnan(np.delete(weights, [1, 2])).all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("GO:0000002\t1\nGO:0000003\tinf\n", "line 2: .*weight"),
        ("GO:0000002\t1\nGO:0000002\t2\n", "one weight for each term"),
        ("GO:0009999\t1\n", "no term"),
    ],
)
def test_bad_accretion_stops_with_the_cause(content, message, toy, tmp_path):
    (path := tmp_path / "ia.txt").write_text(content)
    with pytest.raises(GographError, match=message):
        read_accretion(path, toy.ontology)

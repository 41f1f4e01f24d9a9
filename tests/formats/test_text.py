import csv
import gzip
import io

import numpy as np
import pytest

from gograph import GographError
from gograph.formats import table as tables
from gograph.formats import text
from gograph.formats.columns import PROTEIN
from gograph.formats.ids import read_ids
from gograph.formats.layout import Layout
from gograph.formats.network import EDGE_LIST
from gograph.formats.scores import PLAIN
from gograph.formats.table import Table
from gograph.formats.text import expand
from tests.inputs import write

CLEAN = "protein\tterm\tscore\nP1\tGO:0000001\t0.5\nP2\tGO:0000002\t0.25\n"
CELLS = [["P1", "GO:0000001", "0.5"], ["P2", "GO:0000002", "0.25"]]
SAVED = {
    "as it is": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "no last line end": CLEAN[:-1],
    "blank rows": CLEAN.replace("\n", "\n\n  \n\t\t\n"),
    "comments": "# made today\n!by us\n" + CLEAN.replace("P2", "# next\nP2"),
    "commented header": "#" + CLEAN,
    "no header": CLEAN.partition("\n")[2],
    "title": "Our proteins\n\nExported\t2024-01-05\n" + CLEAN,
    "capitals": CLEAN.replace("protein\tterm", "Protein ID \tTERM"),
    "commas": CLEAN.replace("\t", ","),
    "commas and spaces": CLEAN.replace("\t", ", "),
    "semicolons": CLEAN.replace("\t", ";"),
    "aligned": CLEAN.replace("\t", "    ").replace("\n", " \n "),
    "padded": CLEAN.replace("\t", " \t\xa0"),
    "quoted": '"' + CLEAN.replace("\t", '"\t"').replace("\n", '"\n"')[:-1],
    "trailing tab": CLEAN.replace("\n", "\t\n"),
    "concatenated": CLEAN.replace("P2", "\ufeffprotein\tterm\tscore\nP2"),
    "code fence": f"```\n{CLEAN}```\n",
}


def scores(path):
    return Table(path, "scores", [PLAIN])


def edges(path):
    return Table(path, "edges", [EDGE_LIST])


def cells(table, width):
    blocks = [[rows.column(i).to_pylist() for i in range(width)] for rows in table]
    return [list(row) for block in blocks for row in zip(*block, strict=True)]


@pytest.mark.parametrize("suffix", [".tsv", ".tsv.gz"])
@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_a_table_gives_its_cells(tmp_path, way, suffix):
    assert cells(scores(write(tmp_path / f"t{suffix}", SAVED[way])), 3) == CELLS


@pytest.mark.parametrize("separator", "\t,;")
def test_ragged_rows_match_the_csv_module_across_blocks(tmp_path, monkeypatch, separator):
    monkeypatch.setattr(tables, "BLOCK", 64)
    rng = np.random.default_rng(0)
    words = ["", "a b", "é", 'say "so"', "x,y", "x;y", "<b>", "=1+1", "-3"]
    rows = [[f"P{i:05d}", *map(str, rng.choice(words, rng.integers(1, 5)))] for i in range(300)]
    csv.writer(buffer := io.StringIO(), delimiter=separator).writerows(rows)
    table = Table(
        write(tmp_path / "t", buffer.getvalue()),
        "rows",
        [Layout("any", {"id": PROTEIN.at(0)}, ragged=True)],
    )
    assert cells(table, 5) == [(row + [""] * 4)[:5] for row in rows]
    assert np.concatenate([block.lines for block in table]).tolist() == list(range(1, 301))


@pytest.mark.parametrize("first", ["gene1\tgene2", "geneA\tgeneB", "P12345\tprotein"])
def test_data_that_resembles_a_header_is_data(tmp_path, first):
    table = edges(write(tmp_path / "t", f"{first}\ngene2\tgene3\n"))
    assert cells(table, 2)[0] == first.split("\t")


def test_a_header_in_unusual_words_is_told_from_the_ids_below_it(tmp_path):
    table = edges(write(tmp_path / "t", "Kinase\tSubstrate\n" + "P12345\tQ9Y6K9\n" * 3))
    assert (table.header, len(cells(table, 2))) == (["Kinase", "Substrate"], 3)


def test_a_bad_row_is_shown_with_its_line_in_the_file(tmp_path):
    (rows,) = scores(write(tmp_path / "t", "# note\n\n" + CLEAN.replace("0.25", "n/a")))
    with pytest.raises(GographError, match=r"line 5: expected a score.*P2 \| GO:0000002 \| n/a"):
        rows.require(np.isfinite(rows.numbers(2)), "a score")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("cut.gz", gzip.compress(CLEAN.encode() * 50)[:-12], "cannot read .*cut.gz"),
        ("plain.gz", CLEAN.encode(), "cannot read .*plain.gz"),
        ("wide.txt", CLEAN.encode("utf-16"), "not UTF-8"),
        ("packed.txt", gzip.compress(CLEAN.encode()), "end its name in .gz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_are_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(GographError, match=message):
        list(scores(tmp_path / name))


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE", 100)
    with pytest.raises(GographError, match="past the limit"):
        scores(write(tmp_path / "t", "x" * 100_000))


def test_globs_are_expanded_once_and_odd_names_are_literal(tmp_path):
    paths = [write(tmp_path / name, "x") for name in ("a.tsv", "b.tsv", "c[1].txt")]
    assert expand([f"{tmp_path}/*.tsv", paths[0], str(paths[2])]) == paths
    with pytest.raises(GographError, match="no file matches"):
        expand(f"{tmp_path}/*.gaf")


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("P1\nsp|P00750|TPA_HUMAN\n\nP1\n", ["P1", "P00750"]),
        ("Entry\nP1\nP2\n", ["P1", "P2"]),
        ("first\nquery\nlast\n", ["first", "query", "last"]),
        ("Length,Entry\n5,P1\n7,P2\n", ["P1", "P2"]),
        (">P1\n>P2\n", ["P1", "P2"]),
        ('my protein\n<b>x</b>\n=1+1\n-rf\n5"\n', ["my protein", "<b>x</b>", "=1+1", "-rf", '5"']),
    ],
)
def test_id_lists(tmp_path, content, ids):
    assert read_ids(write(tmp_path / "ids", content)) == ids


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "no protein ids"), (">P1 kinase\nMKV\n", "is FASTA"), ("P1,P2,P3,P4\n", "one id a line")],
)
def test_what_is_no_id_list(tmp_path, content, message):
    with pytest.raises(GographError, match=message):
        read_ids(write(tmp_path / "ids", content))

"""Rows that are read and rows that are counted as dropped add up to a table's rows."""

import re

import numpy as np
import pytest

from gograph.formats import table as tables
from tests.formats.readers import (
    A,
    aliases,
    edges,
    hits,
    labels,
    scores,
    signatures,
    taxa,
)
from tests.inputs import table, write

# For each reader: its header, the cells after the protein of a row to read, and of rows to drop.
TABLES = {
    "labels": (labels, ["protein", "term"], [A], [["-"], ["NA"]]),
    "qualified labels": (
        labels,
        ["protein", "qualifier", "GO", "evidence"],
        ["enables", A, "IDA"],
        [["NOT", A, "IDA"], ["enables", A, "IEA"], ["enables", "-", "IDA"]],
    ),
    "edges": (edges, ["protein1", "protein2", "weight"], ["Q10000", 0.5], [["NA", 0.5]]),
    "signatures": (signatures, ["protein", "signature"], ["PF00001"], [["-"], ["NA"]]),
    "aliases": (aliases, ["protein", "alias"], ["Q10000"], [["NA"]]),
    "taxa": (taxa, ["protein", "taxon"], [9606], [["NA"]]),
    "scores": (scores, ["protein", "term", "score"], [A, 0.5], [["Text", 0.5], ["1.1.1.1", 0.5]]),
    "hits": (
        hits,
        ["qseqid", "sseqid", "pident", "evalue", "bitscore"],
        ["Q10000", 50.5, 1e-9, 70.5],
        [["Q10000", 50.5, 0.5, 20.5], ["*", -1, -1, -1]],
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_rows_read_and_rows_dropped_are_all_the_data_rows(tmp_path, monkeypatch, capsys, kind):
    """However the table was saved, and wherever its blocks end."""
    reader, header, good, bad = TABLES[kind]
    rng = np.random.default_rng(0)
    for _ in range(25):
        monkeypatch.setattr(tables, "BLOCK", int(rng.choice([200, 1 << 20])))
        kept = rng.random(rng.integers(1, 40)) < 0.7
        kept[rng.integers(len(kept))] = True
        names = [f"P{number}" for number in rng.choice(np.arange(10_000, 99_999), len(kept), False)]
        rows = [
            [name, *(good if keep else bad[rng.integers(len(bad))])]
            for name, keep in zip(names, kept, strict=True)
        ]
        separator = str(rng.choice(list("\t,; ")))
        if separator in "\t;" and rng.random() < 0.5:
            rows = [
                [str(c).replace(".", ",") if isinstance(c, float) else c for c in r] for r in rows
            ]
        if len(header) > 3 or rng.random() < 0.6:
            rows = [header, *rows]
            if rng.random() < 0.3:
                rows = [
                    [label, *row] for label, row in zip(["index", *range(99)], rows, strict=False)
                ]
            if rng.random() < 0.3:
                order = rng.permutation(len(rows[0])) if rows[0] == header else range(len(rows[0]))
                rows = rows if kind == "aliases" else [[row[i] for i in order] for row in rows]
        lines = table(*rows, separator=separator).splitlines()
        for extra in ("", "# a note"):
            lines.insert(rng.integers(len(lines) + 1), extra)
        title = ["Results of our screen, as exported today"] if rng.random() < 0.4 else []
        text = str(rng.choice(["\n", "\r\n"])).join(title + lines)

        found = reader(write(tmp_path / "file", text))
        told = capsys.readouterr().err
        read = int(re.search(r"; (\d+) (of \d+ )?rows read", told)[1])
        dropped = sum(map(int, re.findall(r"(?:dropped|\),) (\d+) ", told)))
        assert [row[0] for row in found] == sorted(np.array(names)[kept]), text
        assert (read, read + dropped) == (len(found), len(kept)), text

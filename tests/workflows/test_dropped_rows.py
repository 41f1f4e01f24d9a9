"""Every command tells how it read a table, and how many of its rows it left out."""

import re

from tests import inputs as go
from tests.annotating import command, folder, run
from tests.inputs import hit, table, write


def told(capsys, path):
    """The rows read, all rows, and the first reason, from the command's line about a file."""
    pattern = rf"{re.escape(str(path))}: .*; ([\d,]+) of ([\d,]+) rows read; dropped (.*?) \("
    read, total, reason = re.search(pattern, capsys.readouterr().err).groups()
    return int(read.replace(",", "")), int(total.replace(",", "")), reason


def test_prepare(tmp_path, capsys):
    go.prepare(tmp_path, features="Q00001\tPF00001\nQ00002\t-\nQ00003\tNA\n")
    assert told(capsys, tmp_path / "features0.txt") == (1, 3, "2 rows with no signature")


def test_predict(tmp_path, capsys):
    good = (folder() / "hits").read_text()
    hits = write(tmp_path / "hits", good + hit("new", "other", 20, evalue=0.5))
    command("predict", run=run("blast"), fasta=folder() / "fasta", hits=hits, out=tmp_path / "out")
    count = good.count("\n")
    assert told(capsys, hits) == (count, count + 1, "1 hits with an E-value above 0.001")


def test_evaluate(tmp_path, capsys):
    rows = table(["g1", go.KINASE, 0.9], ["g1", "Text", 0.5, "Binds things"])
    command(
        "evaluate",
        ontology=write(tmp_path / "go.obo", go.OBO),
        truth=write(tmp_path / "truth", table(["g1", go.KINASE])),
        predictions=write(tmp_path / "scores", rows),
    )
    assert told(capsys, tmp_path / "scores") == (1, 2, "1 Text rows")

"""Small runs on the toy dataset and files of new proteins, for the tests of predict and explain."""

import csv
import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import pytest

import gograph
from gograph.cli.main import main
from gograph.data.store import save_dataset
from gograph.methods.config import load_config
from tests.methods.test_contract import shrunk, write_queries
from tests.toy import toy_dataset


@cache
def folder():
    """Holds the dataset `data`, and new proteins' `fasta`, `features`, `network` and `hits`."""
    path, toy = Path(mkdtemp(dir=os.environ["GOGRAPH_CACHE"])), toy_dataset()
    save_dataset(toy, path / "data")
    write_queries(toy, path)
    (path / "ids").write_text("\n".join(toy.proteins.ids))
    return path


def run(preset, aspect="mf", **settings):
    return _run(preset, aspect, **settings)


@cache
def _run(preset, aspect, **settings):
    method = replace(shrunk(load_config(preset)), **settings)
    return gograph.train(mkdtemp(dir=folder()), folder() / "data", method, aspect).folder


def command(name, **flags):
    main([name, *(f"--{flag}={value}" for flag, value in flags.items())])


def refused(capsys, name, **flags):
    """The one line with which a command stops."""
    capsys.readouterr()
    with pytest.raises(SystemExit, match="2"):
        command(name, **flags)
    return capsys.readouterr().err.splitlines()[-1]


def read_table(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def scores_in(path):
    """`{protein: {term: score}}` from a table."""
    found = {}
    for row in read_table(path):
        found.setdefault(row["protein"], {})[row["term"]] = float(row["score"])
    return found


def routes_beside(path):
    """Each protein's MF line."""
    rows = read_table(f"{path}.routes.tsv")
    return {row["protein"]: row for row in rows if row["aspect"] == "MF"}

"""`predict` in several real processes."""

import os
import shutil
import signal

import pytest

import gograph
from tests import kingdoms as k
from tests.annotation import scenarios
from tests.training.support import finish, start_two

pytestmark = pytest.mark.skipif(not shutil.which("diamond"), reason="DIAMOND is not installed")


def plant_like(number):
    """A training plant's sequence, with a tail of its own."""
    return k.residues(1008 + number % 6) + k.residues(number, 5)


def written(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def into(folder, flags):
    return flags | {"out": folder / "terms.tsv", "report": folder / "report.html"}


@pytest.fixture
def flags(tmp_path):
    """Genes that span batches, a peptide, an orphan, and last a protein with no taxon."""
    records = [f">p{n} OX=3702\n{plant_like(n)}\n" for n in range(26)]
    records += [">short\nMKL\n", f">orphan\n{k.residues(1)}\n", f">last\n{plant_like(26)}\n"]
    (tmp_path / "in.faa").write_text("".join(records))
    (tmp_path / "genes.tsv").write_text("".join(f"p{n}\tgene{n % 11}\n" for n in range(26)))
    files = {"fasta": tmp_path / "in.faa", "genes": tmp_path / "genes.tsv"}
    return files | {"run": k.kingdoms_run().folder}


def test_two_processes_resume_after_a_kill_and_write_the_same_files(flags, tmp_path):
    gograph.predict(**into(tmp_path / "one", flags))
    expected = written(tmp_path / "one")
    assert f"gene3\t{k.HEXOKINASE}" in expected["terms.tsv"]
    assert "Viridiplantae (2)" in expected["report.html"]

    call = into(tmp_path / "two", flags)
    first, second = tmp_path / "first", tmp_path / "second"  # hosts that share no cache
    survivor, killed = start_two(scenarios.predict, (first, None, call), (second, 1, call))
    assert finish(killed, survivor) == [-signal.SIGKILL, 2]
    assert "lost contact" in first.with_suffix(".error").read_text()
    assert not (tmp_path / "two").exists()

    restarted = start_two(scenarios.predict, (first, None, call), (second, None, call))
    assert finish(*restarted) == [0, 0]
    assert written(tmp_path / "two") == expected
    assert second.with_suffix(".log").read_text() == "4"  # of its 12


def test_a_host_without_diamond_stops_them_all(flags, tmp_path):
    call = into(tmp_path / "out", flags)
    calls = (("different DIAMOND", path, call) for path in (os.environ["PATH"], ""))
    assert finish(*start_two(scenarios.refused, *calls)) == [0, 0]
    assert not (tmp_path / "out").exists()


def test_without_the_flags_a_process_of_a_job_predicts_alone(flags, tmp_path):
    calls = ((into(tmp_path / name, flags), {}) for name in ("first", "second"))
    assert finish(*start_two(scenarios.predict_apart, *calls)) == [0, 0]
    assert written(tmp_path / "first") == written(tmp_path / "second")

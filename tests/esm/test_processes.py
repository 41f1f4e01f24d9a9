"""`embed` on several devices and in several real processes."""

import signal

import numpy as np
import pytest

from tests.esm import scenarios
from tests.tiny_esm import save_tiny_esm, sequences_of
from tests.training.support import finish, spawn, start_two


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The arguments for 101 sequences, and the file that one process makes of them."""
    folder = tmp_path_factory.mktemp("embed")
    sequences = sequences_of(*range(20, 121))
    (folder / "in.fa").write_bytes(b"".join(b">p%d\n%s\n" % each for each in enumerate(sequences)))
    arguments = {"fasta": folder / "in.fa", "model": save_tiny_esm(folder / "esm")}
    call = arguments | {"out": folder / "one.npz"}
    assert finish(spawn(scenarios.embed, folder / "cache", None, call)) == [0]
    return arguments, folder / "one.npz"


def test_four_devices_give_the_same_vectors(job, tmp_path):
    arguments, expected = job
    call = arguments | {"out": tmp_path / "four.npz"}
    assert finish(spawn(scenarios.embed, tmp_path / "cache", None, call, devices=4)) == [0]
    np.testing.assert_array_equal(np.load(call["out"])["vectors"], np.load(expected)["vectors"])


def test_two_processes_resume_after_a_kill_and_write_the_same_file(job, tmp_path):
    arguments, expected = job
    call = arguments | {"out": tmp_path / "two.npz"}
    first, second = tmp_path / "first", tmp_path / "second"  # hosts that share no cache
    survivor, killed = start_two(scenarios.embed, (first, None, call), (second, 2, call))
    assert finish(killed, survivor) == [-signal.SIGKILL, 2]
    assert "lost contact" in first.with_suffix(".error").read_text()
    assert not call["out"].exists() and not list(tmp_path.glob(".*"))

    restarted = start_two(scenarios.embed, (first, None, call), (second, None, call))
    assert finish(*restarted) == [0, 0]
    assert call["out"].read_bytes() == expected.read_bytes()
    assert second.with_suffix(".log").read_text() == "11"  # of its 51


def test_processes_with_different_sequences_both_refuse(job):
    arguments, _ = job
    calls = (("different sequences", arguments | {"fasta": {"p": s}}) for s in ("MKV", "MKA"))
    assert finish(*start_two(scenarios.refused, *calls)) == [0, 0]

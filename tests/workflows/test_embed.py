import os
import tracemalloc
import zipfile

import numpy as np
import pytest

import gograph
from gograph.cli.main import main
from gograph.formats.embeddings import read_embeddings
from tests.tiny_esm import WIDTH, save_tiny_esm, sequences_of


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_esm(tmp_path_factory.mktemp("esm"))


def test_the_command_writes_what_prepare_reads(model, tmp_path, capsys):
    (tmp_path / "a.fa").write_text(">sp|P1|ONE_HUMAN\nMKVXLA\n>blank\n>P2\nmkvula*\n")
    (tmp_path / "b.fa").write_text(">tiny\nMKV\n>titin\n" + "MKVLAGHW" * 4375)
    out = tmp_path / "vectors.npz"
    main(["embed", "--fasta", f"{tmp_path}/*.fa", "--model", model, "--out", str(out)])
    ids, vectors, name = read_embeddings(out)
    assert (ids, vectors.shape, name) == (["P1", "P2", "tiny", "titin"], (4, WIDTH), model)
    np.testing.assert_array_equal(vectors[0], vectors[1])
    assert len(np.unique(vectors, axis=0)) == 3
    printed = capsys.readouterr().out
    assert "1,022 residues: 1" in printed and "no residues: 1 (blank)" in printed


def test_bad_input_loses_nothing(model, tmp_path):
    fasta = tmp_path / "a.fa"
    fasta.write_text(">blank\n")
    with pytest.raises(gograph.GographError, match="no residues"):
        gograph.embed(fasta=fasta, model=model, out=tmp_path / "vectors.npz")
    with pytest.raises(gograph.GographError, match="one of the inputs"):
        gograph.embed(fasta=fasta, model=model, out=fasta)
    assert list(tmp_path.iterdir()) == [fasta] and fasta.read_text() == ">blank\n"


def test_a_dict_gives_the_files_vectors_and_nothing_is_printed(model, tmp_path, capsys):
    (tmp_path / "a.fa").write_text(">p1\nMKVLA\n>protéine\nGHW\n>p1\nMKVLA\n")
    written = gograph.embed(tmp_path / "a.fa", tmp_path / "vectors", model)
    held = gograph.embed({"p1": "mkv la*", "protéine": "GHW", "blank": ""}, model=model)
    assert not capsys.readouterr().out
    assert held.ids == written.ids == ["p1", "protéine"] and held.empty == ["blank"]
    np.testing.assert_array_equal(held.vectors, written.vectors)
    assert written.vectors.flags.aligned and zipfile.ZipFile(written.out).testzip() is None
    np.testing.assert_array_equal(np.load(os.fspath(written))["vectors"], held.vectors)

    gograph.embed({"other": "AAA"}, tmp_path / "vectors", model)
    np.testing.assert_array_equal(written.vectors, held.vectors)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fasta": {"p": None}}, "string of residues"),
        ({"fasta": {"p": "MK?"}}, "no residue"),
        ({"precision": "half"}, "unknown precision"),
        ({"pooling": "mean/max"}, "not understood"),
        ({"pooling": "max", "model": "a/b:mean"}, "a pooling already"),
        ({"processes": 2}, "--coordinator"),
    ],
)
def test_a_wrong_setting_is_named(model, settings, message):
    with pytest.raises(gograph.GographError, match=message):
        gograph.embed(**{"fasta": {"p": "MKV"}, "model": model} | settings)


def test_an_id_with_two_sequences_is_refused_and_the_model_is_an_input(model, tmp_path):
    (tmp_path / "a.fa").write_text(">p\nMKV\n")
    (tmp_path / "b.fa").write_text(">p\nMKA\n")
    with pytest.raises(gograph.GographError, match=r"b\.fa: p is given twice"):
        gograph.embed(tmp_path / "*.fa", model=model)
    with pytest.raises(gograph.GographError, match="one of the inputs"):
        gograph.embed(tmp_path / "a.fa", f"{model}/config.json", model)


def test_memory_does_not_grow_with_the_sequences(model, tmp_path, monkeypatch):
    monkeypatch.setattr("gograph.workflows.embed.BLOCK_SEQUENCES", 256)
    monkeypatch.setattr("gograph.formats.vector_file._IDS_AT_ONCE", 256)
    monkeypatch.setattr(
        "gograph.workflows.embed.fasta_records",
        lambda path: ((f"p{n}", sequences[n % 7], 0) for n in range(int(path.name))),
    )
    sequences, peaks = sequences_of(*[30] * 7), []
    for count in 7, 1000, 8000:  # the first call compiles
        (tmp_path / str(count)).touch()
        if count > 7:
            tracemalloc.start()
        made = gograph.embed(tmp_path / str(count), tmp_path / "vectors.npz", model)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert len(made.vectors) == count
    assert peaks[2] - peaks[1] < 7000 * 10

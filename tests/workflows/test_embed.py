import numpy as np
import pytest

import gograph
from gograph.cli.main import main
from gograph.formats.embeddings import read_embeddings
from tests.tiny_esm import WIDTH, save_tiny_esm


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
    with pytest.raises(gograph.GographError, match="a folder or an input"):
        gograph.embed(fasta=fasta, model=model, out=fasta)
    assert list(tmp_path.iterdir()) == [fasta] and fasta.read_text() == ">blank\n"

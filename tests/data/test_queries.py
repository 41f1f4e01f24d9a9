from dataclasses import replace

import numpy as np
import pytest

from gograph import GographError
from gograph.data.queries import append_queries
from gograph.formats.embeddings import write_embeddings
from gograph.formats.fasta import Record
from tests.inputs import edges_of, hit, signatures_of, table, write

NEW = [Record("g1", b"MKV", 4577), Record("g2", b"MAA")]


@pytest.fixture
def reference(toy):
    return replace(toy.proteins, aliases={"9606.one": 1, "ACT1": 22})


def assert_reference_unchanged(proteins, reference):
    size = len(reference)
    assert proteins.reference == size
    assert (proteins.network.matrix()[:size, :size] != reference.network.matrix()).nnz == 0
    assert proteins.network.offsets[size] == len(reference.network.neighbours)
    assert (proteins.signatures.matrix[:size] != reference.signatures.matrix).nnz == 0
    assert (proteins.embeddings.vectors[:size] == reference.embeddings.vectors).all()


def test_without_files_new_proteins_have_only_sequences(reference):
    proteins, rows = append_queries(reference, [*NEW, NEW[0]])
    assert rows.tolist() == [240, 241, 240]
    assert (proteins.sequences[241], proteins.taxa[240]) == (b"MAA", 4577)
    for evidence in proteins.network, proteins.signatures, proteins.embeddings:
        assert evidence.present[240:].tolist() == [False, False]
    assert_reference_unchanged(proteins, reference)
    with pytest.raises(GographError, match="g1 is given twice"):
        append_queries(reference, [*NEW, Record("g1", b"MKL")])


def test_a_string_id_gives_the_taxon_that_the_reference_uses(reference):
    yeast = replace(reference, taxa=np.full(240, 559292), aliases={"4932.old": 0})
    proteins, rows = append_queries(yeast, [Record("4932.new", b"MK"), Record("4577.new", b"MK")])
    assert proteins.taxa[rows].tolist() == [559292, 4577]


def test_a_name_means_the_reference_protein_unless_the_sequence_differs(reference):
    records = [
        Record("9606.one", reference.sequences[1]),
        Record("P00002", reference.sequences[2] + b"A"),
        Record("ACT1", b"MKV"),  # a gene name, and no sequence to compare with
        Record("P00045", b"MWW"),  # the reference has no sequence for it
        Record("P00003", b""),
    ]
    proteins, rows = append_queries(reference, records)
    assert rows.tolist() == [1, 240, 241, 45, 3]
    expected = [b"MWW" if row == 45 else reference.sequences[row] for row in range(240)]
    assert [proteins.sequences[row] for row in range(240)] == expected
    assert proteins.index["P00002"] == 240


def test_files_give_new_proteins_their_evidence(reference, tmp_path):
    records = [
        *NEW,
        *(
            Record(f"P0000{row}", reference.sequences[row][:cut])
            for row, cut in [(2, 9), (3, None)]
        ),
    ]
    write_embeddings(tmp_path / "v.npz", ["g2", "P00003"], np.ones((2, 12), np.float32))
    edges = [["4577.a", "g2", 0.5], ["9606.one", "4577.a", 0.9], ["P00001", "P00003", 1]]
    proteins, rows = append_queries(
        reference,
        records,
        features=write(tmp_path / "f", "4577.a\tPF00007\ng1\tIPR000001\nP00003\tPF00029\n"),
        network=write(tmp_path / "n", table(*edges, ["g2", "unknown", 1], ["g2", "P00009", 1])),
        aliases=write(tmp_path / "a", "g1\t4577.a\n"),
        hits=write(tmp_path / "h", hit("P00002", "P00002", 90) + hit("g1", "g2", 80)),
        embeddings=tmp_path / "v.npz",
    )
    assert rows.tolist() == [240, 241, 242, 3]
    assert signatures_of(proteins, "g1") == {"PF00007"}
    assert edges_of(proteins, "g1") == [("P00001", 0.9), ("g2", 0.5)]
    assert edges_of(proteins, "g2") == [("g1", 0.5)]
    assert proteins.network.present[240:].tolist() == [True, True, False]
    assert proteins.embeddings.present[240:].tolist() == [False, True, False]
    hits = proteins.hits_of(rows[:3])
    assert (hits.offsets.tolist(), hits.targets.tolist()) == ([0, 0, 0, 1], [2])
    assert_reference_unchanged(proteins, reference)


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("features", "g1\tIPR000001\ng2\tIPR000002\n", "files have IPR000001.*model PF00000"),
        ("features", "x1\tPF00001\n", "share no ids.*x1.*g1"),
        ("network", "x1 x2\n", "share no ids.*x1.*g1"),
        ("hits", hit("x1", "P00001", 50), "share no ids.*x1.*g1"),
        ("hits", hit("g1", "x1", 50), "no target"),
        ("embeddings", "g1\t0.5\t0.25\n", "width 2 .* width 12"),
    ],
    ids=range(6),
)
def test_files_that_do_not_fit_stop(reference, tmp_path, flag, text, message):
    with pytest.raises(GographError, match=message):
        append_queries(reference, NEW, **{flag: write(tmp_path / "file", text)})


def test_one_protein_of_a_new_family_is_no_mismatch(reference, tmp_path):
    proteins, _ = append_queries(reference, NEW, features=write(tmp_path / "f", "g1\tPF09999\n"))
    assert not signatures_of(proteins, "g1")


def test_a_file_that_the_model_cannot_use_is_pointed_out(reference, tmp_path, capsys):
    plain = replace(reference, network=None)
    proteins, _ = append_queries(plain, NEW, network=write(tmp_path / "n", "g1 g2\n"))
    assert proteins.network is None
    assert "no use for --network" in capsys.readouterr().err

"""`predict --fasta`: the files that people bring, and the routes that new proteins take."""

import gzip
import shutil
from dataclasses import replace

import numpy as np
import pytest

import gograph
from gograph.annotation import targets
from gograph.core.evidence import AMINO_ACIDS
from gograph.data.store import save_dataset
from gograph.esm.embed import ensure_embeddings
from gograph.formats.embeddings import write_embeddings
from gograph.methods.config import load_config
from tests.annotating import command, folder, refused, routes_beside, run, scores_in
from tests.methods.test_contract import shrunk
from tests.tiny_esm import save_tiny_esm

ALL = "mf,bp,cc"


def embed_all(proteins, *model):
    return ensure_embeddings(proteins, np.arange(len(proteins)), *model)


def residues(length, seed=0):
    return "".join(np.random.default_rng(seed).choice(list(AMINO_ACIDS), length))


@pytest.fixture
def annotate(tmp_path):
    """Every score, and the routes, for a FASTA text."""

    def annotate(text, path=None, name="in.fasta", **flags):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        out, path = tmp_path / "out.tsv", path or run("deepgocnn")
        command("predict", run=path, fasta=tmp_path / name, min_score=0, out=out, **flags)
        return scores_in(out), routes_beside(out)

    return annotate


A, B = residues(70), residues(90, 1)
CLEAN = f">P00750\n{A}\n>b\n{B}\n"
SAVED = {
    "lower case": f">P00750\n{A.lower()}\n>b\n{B.lower()}\n",
    "final star": f">P00750\n{A}*\n>b\n{B}*",
    "UniProt header": f">sp|P00750|TPA_HUMAN Activator OS=Homo sapiens\n{A}\n>b note\n{B}\n",
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "wrapped, with comments": f"# proteins\n\n>P00750\n{A[:60]}\n{A[60:]}\n\n; next\n>b\n{B}\n\n",
    "an id twice": f"{CLEAN}>P00750 again\n{A.lower()}\n",
    "UniProt export": f"Entry\tLength\tSequence\nP00750\t70\t{A}\nb\t90\t{B}\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(annotate, way):
    clean = annotate(CLEAN)
    assert annotate(SAVED[way]) == clean
    assert clean[0]["P00750"] != clean[0]["b"]


def test_gzip_is_read(annotate):
    assert annotate(gzip.compress(CLEAN.encode()), name="in.fasta.gz") == annotate(CLEAN)


def test_rare_letters_and_an_inner_star_are_the_unknown_letter(annotate):
    scores, _ = annotate(f">odd\nMKUOBZJ*{A}\n>plain\nMKXXXXXX{A}\n>dropped\nMK{A}\n")
    assert scores["odd"] == scores["plain"] != scores["dropped"]


def test_extreme_lengths_are_scored_and_truncation_is_reported(annotate, capsys):
    long = residues(35_000)
    text = "".join(f">n{length}\n{long[:length]}\n" for length in (0, 10, 2000, 2001, 35_000))
    scores, routes = annotate(text)
    assert all(0 < score <= 1 for score in scores["n10"].values())
    assert scores["n35000"] == scores["n2001"] == scores["n2000"]
    assert routes["n35000"]["note"] == "truncated to the first 2000 of 35000 residues"
    assert [name for name, row in routes.items() if "truncated" in row["note"]] == [
        "n2001",
        "n35000",
    ]
    assert routes["n0"]["route"] == "unscored" and "n0" not in scores
    assert "2 truncated" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.fa", f"{CLEAN}>gene\n{'ATGGCCAAGTGA' * 9}\n".encode(), "DNA"),
        ("in.fa", f"{CLEAN}>b\n{A}\n".encode(), "different sequences"),
        ("in.fa", b"", "in.fa"),
        ("in.fa.gz", gzip.compress(CLEAN.encode())[:-20], "in.fa.gz"),
    ],
)
def test_a_bad_file_stops_and_leaves_nothing(tmp_path, capsys, name, content, message):
    (fasta := tmp_path / name).write_bytes(content)
    assert message in refused(
        capsys, "predict", run=run("deepgocnn"), fasta=fasta, out=tmp_path / "o"
    )
    assert list(tmp_path.iterdir()) == [fasta]


def test_a_sequence_model_holds_one_batch_at_a_time(annotate, monkeypatch):
    text = "".join(f">p{i}\n{residues(40 + i, i)}\n" for i in range(5))
    whole, held, append = annotate(text), [], targets.append_queries

    def counting(reference, records, **files):
        held.append(len(records))
        return append(reference, records, **files)

    monkeypatch.setattr(targets, "STREAMED", 2)
    monkeypatch.setattr(targets, "append_queries", counting)
    assert annotate(text) == whole
    assert held == [2, 2, 1]


def test_a_known_id_is_its_node_only_with_the_same_sequence(toy, annotate, tmp_path):
    path, sequences = run("deepgraphgo"), toy.proteins.sequences
    (hits := tmp_path / "hits").write_text(
        "P00002\tP00005\t90\t50\t0\t0\t1\t50\t1\t50\t1e-20\t99\n"
    )
    text = f">P00001\n{sequences[1].decode()}\n>P00002\n{A}\n>orphan\n{B}\n"
    scores, routes = annotate(text, path, hits=hits)
    gograph.predict(path, tmp_path / "known", folder() / "ids", min_score=0)
    known = scores_in(tmp_path / "known")
    assert scores == {"P00001": known["P00001"], "P00002": known["P00005"]}
    assert [row["route"] for row in routes.values()] == ["node", "best hit", "unscored"]
    assert "sequences do not match" in routes["P00002"]["note"]


def test_given_edges_and_signatures_make_new_nodes(annotate, tmp_path):
    path, files = (
        run("deepgraphgo"),
        {name: folder() / name for name in ("features", "network")},
    )
    scores, routes = annotate((folder() / "fasta").read_text(), path, **files)
    assert {row["route"] for row in routes.values()} == {"new node"}
    (tmp_path / "ids").write_text("\n".join(routes))
    gograph.predict(path, tmp_path / "listed", tmp_path / "ids", min_score=0, **files)
    assert scores_in(tmp_path / "listed") == scores


def test_taxa_come_from_headers_and_then_from_the_flag(tmp_path, capsys):
    (fasta := tmp_path / "in").write_text(f">a OX=9606\n{A}\n>b\n{B}\n")
    for flags, taxon in [({}, 32644), ({"taxon": 4577}, 4577)]:
        gograph.predict(run("naive"), tmp_path / "out", fasta=fasta, format="gaf", **flags)
        rows = [line.split("\t") for line in (tmp_path / "out").read_text().splitlines()[4:]]
        assert {(row[1], row[12]) for row in rows} == {("a", "taxon:9606"), ("b", f"taxon:{taxon}")}
        assert ("--taxon" in capsys.readouterr().err) == (not flags)


@pytest.mark.skipif(not shutil.which("diamond"), reason="DIAMOND is not installed")
def test_diamond_searches_again_when_a_file_changes_under_its_name(toy, annotate):
    for row in np.argsort(toy.proteins.sequences.lengths)[-2:]:
        _, routes = annotate(
            f">-new\n{toy.proteins.sequences[row].decode()}\n", run("net-knn", ALL)
        )
        assert routes["'-new"]["via"] == toy.proteins.ids[row]


@pytest.fixture(scope="module")
def embedded(toy, tmp_path_factory):
    """A graph model on vectors that gograph made."""
    path = tmp_path_factory.mktemp("embedded")
    proteins = embed_all(replace(toy.proteins, embeddings=None), save_tiny_esm(path / "esm"))
    save_dataset(replace(toy, proteins=proteins), path / "data")
    settings = {"features": "embeddings", "routes": "borrowed edges,features"}
    method = shrunk(load_config("deepgraphgo", settings))
    return gograph.train(path / "run", path / "data", method, "mf")


def test_new_sequences_are_embedded_as_the_models_own_were(embedded, annotate, tmp_path):
    text, proteins = (folder() / "fasta").read_text(), embedded.bundle.proteins
    scores, routes = annotate(text, embedded.folder, hits=folder() / "hits")
    assert {row["route"] for row in routes.values()} == {"borrowed edges"}
    vectors = proteins.embeddings.vectors[[int(name.removeprefix("new")) for name in routes]]
    write_embeddings(given := tmp_path / "vectors.safetensors", list(routes), vectors, "")
    assert annotate(text, embedded.folder, hits=folder() / "hits", embeddings=given)[0] == scores


def test_a_missing_diamond_is_said_before_any_long_work(embedded, tmp_path, monkeypatch, capsys):
    runs = [embedded.folder, run("blast-knn"), run("deepgraphgo")]
    (fasta := tmp_path / "in").write_text(f">never searched\n{residues(80, 99)}\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("gograph.esm.embed.ensure_embeddings", None)
    for path in runs:
        message = refused(capsys, "predict", run=path, fasta=fasta, out=tmp_path / "out")
        assert "DIAMOND is not installed" in message and "--hits" in message
    assert list(tmp_path.iterdir()) == [fasta]


def test_vectors_from_elsewhere_have_to_be_given(tmp_path, capsys):
    path = run("deepgraphgo", features=("embeddings",))
    flags = {"fasta": folder() / "fasta", "hits": folder() / "hits", "out": tmp_path / "out"}
    assert "as --embeddings" in refused(capsys, "predict", run=path, **flags)

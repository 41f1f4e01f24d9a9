import numpy as np
import pytest

import gograph
from gograph import GographError
from gograph.annotation import targets
from tests import kingdoms as k
from tests.annotating import read_table

HITS = {"a": {k.ANIMAL: 100, k.PLANT: 200}, "none": {}, "b": {k.BACTERIUM: 50}}


def test_the_table_in_memory_is_the_one_that_predict_writes(tmp_path, capsys):
    files, model = k.queries(tmp_path, HITS), gograph.load(k.kingdoms_run().folder)
    capsys.readouterr()
    gograph.predict(model, tmp_path / "out", taxon=3702, min_score=0.1, **files)
    sequences = {name: k.residues(at).lower() + "*" for at, name in enumerate(HITS)}
    table = model.predict(sequences, taxon=3702, hits=files["hits"], min_score=0.1)
    written = read_table(tmp_path / "out")
    assert table.column_names == list(written[0])
    assert table.to_pylist() == [
        row | {"score": float(row["score"]), "probability": None} for row in written
    ]
    assert capsys.readouterr().out == ""


def test_scores_are_an_array_with_names_whatever_the_batches(tmp_path, monkeypatch):
    files, model = k.queries(tmp_path, HITS), gograph.load(k.kingdoms_run())
    monkeypatch.setattr(targets, "JOINED", 2)
    scores = model.scores(files["fasta"], "bp", "maize", hits=files["hits"])
    assert scores.proteins == list(HITS)
    assert scores.terms == [k.TRANSLATION, k.NERVES, k.PHOTOSYNTHESIS, k.DEVELOPMENT]
    expected = [[0, 0, 2 / 3, 1 / 3], [0, 0, 0, 0], [1, 0, 0, 0]]
    np.testing.assert_allclose(np.asarray(scores), expected, atol=1e-6)
    assert scores.routes.tolist() == ["homologues", "unscored", "homologues"]
    assert model.scores([k.PLANT], aspect="bp").values.tolist() == [[0, 0, 1, 0]]
    with pytest.raises(GographError, match="one aspect"):
        model.scores([k.PLANT])


def test_coding_sequences_are_translated_on_request(tmp_path):
    coding = "ATGGCTTGTGATGAATTTGGTCATATTAAACTGAATCCGTAA"
    (fasta := tmp_path / "cds.fna").write_text(f">q\n{coding}\n")
    bundle, evidence = k.kingdoms_run().bundle, targets.EvidenceFiles()
    for query in (fasta, {"q": coding.lower()}):
        with targets.targets_of(bundle, query, evidence, translate=True) as found:
            (batch,) = found.batches
        assert batch.proteins.sequences[batch.rows[0]] == b"MACDEFGHIKLNP"
        refused = targets.targets_of(bundle, query, evidence)
        with pytest.raises(GographError, match="--translate"), refused:
            pass

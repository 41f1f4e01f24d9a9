import shutil
from dataclasses import replace

import numpy as np
import pytest

import gograph
from gograph.core.errors import GographError
from gograph.data.store import save_dataset
from gograph.methods.logistic.method import Logistic
from gograph.methods.naive import Naive
from gograph.methods.ranker import Ranker
from gograph.runs.bundle import load_bundle

RANKER = Ranker({"naive": Naive(), "lr": Logistic()}, trees=5)


@pytest.fixture
def data(toy, tmp_path):
    save_dataset(toy, tmp_path / "data")
    return tmp_path / "data"


def train(data, name, config, **flags):
    out = data.parent / name
    gograph.train(out=out, data=data, config=config, **{"aspect": "mf"} | flags)
    return out


def test_a_reused_run_is_not_fitted_again_and_not_needed_afterwards(toy, data, monkeypatch):
    part = train(data, "part", Logistic(c=7))
    afresh = train(data, "afresh", RANKER, set={"components.lr.c": 7})
    monkeypatch.setattr(Logistic, "fit", None)
    reusing = train(data, "reusing", RANKER, set={"runs.lr": part})
    shutil.rmtree(part)

    one, other = load_bundle(afresh), load_bundle(reusing)
    assert other.method.components["lr"] == Logistic(c=7)
    rows = np.arange(len(toy.proteins))
    scores = [bundle.scores("mf", bundle.proteins, rows).dense() for bundle in (one, other)]
    np.testing.assert_array_equal(*scores)


def test_a_run_that_trained_on_the_rankers_proteins_is_refused(toy, data):
    tasks = {name: replace(t, train=t.valid, valid=t.train) for name, t in toy.tasks.items()}
    save_dataset(replace(toy, tasks=tasks), data.parent / "swapped")
    part = train(data.parent / "swapped", "part", "naive")
    with pytest.raises(GographError, match="another dataset or split"):
        train(data, "run", RANKER, set={"runs.naive": part})
    assert not (data.parent / "run" / "run.json").exists()


def test_a_run_that_learnt_from_the_validation_proteins_is_refused(data):
    part = train(data, "part", Ranker({"naive": Naive()}, trees=1))
    with pytest.raises(GographError, match="learns from the validation proteins"):
        train(data, "run", RANKER, set={"runs.inner": part})


@pytest.mark.parametrize(
    ("flags", "message"), [({"species": "9606"}, "other proteins"), ({"aspect": "cc"}, "no mf")]
)
def test_a_run_on_other_species_or_aspects_is_refused(data, flags, message):
    part = train(data, "part", "naive", **flags)
    with pytest.raises(GographError, match=message):
        train(data, "run", RANKER, set={"runs.naive": part})


def test_a_file_in_place_of_a_run_is_another_tools_predictions(toy, data):
    theirs, valid = data.parent / "theirs.tsv", toy.tasks["mf"].valid
    pairs = zip(*valid.matrix.nonzero(), strict=True)
    ids, terms = toy.proteins.ids[valid.rows], toy.ontology.ids
    theirs.write_text("".join(f"{ids[row]}\t{terms[term]}\t0.9\n" for row, term in pairs))
    method = load_bundle(train(data, "run", RANKER, set={"runs.theirs": theirs})).method
    assert (method.components["theirs"].file, method.runs) == (str(theirs), {})

from dataclasses import replace

import numpy as np
import pytest

import gograph
from gograph import GographError
from gograph.core.arrays import strings
from gograph.core.proteins import Proteins
from gograph.data.store import save_dataset
from gograph.methods.from_file import FromFile
from gograph.training.context import FitContext
from tests.metrics import oracle
from tests.workflows.test_evaluate_files import write


def test_scores_are_found_by_any_name_propagated_and_kept_in_the_state(toy, tmp_path):
    task, ids = toy.tasks["mf"], toy.ontology.ids
    row, other = task.valid.rows[:2]
    proteins = replace(toy.proteins, aliases={"alias": int(row)})
    rows = [("alias", ids[19], 0.4), (proteins.ids[row], ids[19], 0.2), ("new", ids[18], 0.9)]
    method = FromFile(str(write(tmp_path / "p.tsv", [*rows, ("alias", ids[30], 1)])))
    state = method.fit(task, proteins, FitContext())
    (tmp_path / "p.tsv").unlink()

    new = Proteins(strings(["new", "unlisted"]), np.zeros(2, np.int32), 0)
    proteins = proteins.append(new).append(proteins.take(np.array([row])))
    scores = method.predict(state, task, proteins, np.array([row, other, 240, 241, 242]))
    expected = np.zeros((5, len(ids)), np.float32)
    expected[[0, 4], 19], expected[2, 18] = 0.4, 0.9
    expected = oracle.propagated(expected, toy.ontology, "max")
    assert (scores.dense() == expected[:, scores.terms]).all()
    assert set(scores.terms) == set(np.flatnonzero(expected.any(0))) - {0}
    assert scores.scored.tolist() == [True, False, True, False, True]


def test_an_ensemble_learns_from_a_file_and_notices_a_change_in_it(toy, tmp_path):
    pytest.importorskip("xgboost")
    save_dataset(toy, data := tmp_path / "data")
    rows = [
        (toy.proteins.ids[labels.rows[row]], toy.ontology.ids[term], 0.8)
        for labels in (toy.tasks["mf"].valid, toy.test["mf"])
        for row, term in zip(*labels.matrix.nonzero(), strict=True)
    ]
    file, config = write(tmp_path / "theirs.tsv", rows), tmp_path / "stack.toml"
    config.write_text(
        'method = "ranker"\ntrees = 10\ncomponents.naive = "naive"\n'
        f'components.theirs = {{ method = "predictions", file = "{file}" }}\n'
    )
    run = gograph.train(tmp_path / "run", data, config, aspect="mf")
    write(file, rows[1:])
    with pytest.raises(GographError, match="sha256 was"):
        gograph.train(tmp_path / "run", data, config, aspect="mf")
    with pytest.raises(GographError, match="no cc score for any validation protein"):
        gograph.train(tmp_path / "other", data, config, aspect="cc")
    file.unlink()
    assert gograph.evaluate(run)["mf"]["fmax"] > 0.95
    with pytest.raises(GographError, match="no file of predictions"):
        gograph.train(tmp_path / "other", data, config, aspect="mf")

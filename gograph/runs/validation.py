"""What a fitted model is measured and calibrated on before it is saved."""

from typing import Any

import numpy as np

from gograph import metrics
from gograph.calibration.novelty import new_protein_weights, well_sampled_clades
from gograph.calibration.probability import Calibration, held_out_calls, protein_features
from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Labels, Task
from gograph.methods.base import Method, State
from gograph.runs.bundle import Model, checked

HELD_CELLS = 1 << 26  # scores beyond 256 MB are computed again for each pass, not kept


def own_rows(method: Method, task: Task, proteins: Proteins) -> Ints:
    """The validation proteins that have what the method needs. Its settings can change them."""
    rows = method.validation_rows(task, proteins)
    if not len(rows):
        raise GographError(
            f"no {task.aspect} validation protein has {' and '.join(sorted(method.needs))}; "
            f"prepare another split, or leave {task.aspect} out of --aspect"
        )
    return rows


def fixed_rows(task: Task, proteins: Proteins, subset: str) -> Ints:
    """Validation proteins that depend on the dataset alone, so that runs can be ranked on them.

    `subset` is "all" or "network". Those in the network can be scored by every method with no
    homology search beyond its own. If there are none, all stand in for them.
    """
    rows = task.valid.rows
    if subset == "network" and proteins.network and proteins.network.present[rows].any():
        return rows[proteins.network.present[rows]]
    return rows


def validate(
    method: Method, state: State, task: Task, proteins: Proteins, own: Ints, fixed: Ints, split: str
) -> tuple[Model, dict[str, Any]]:
    """The model, calibrated on its `own` validation proteins, and its figures for `run.json`.

    `split` is the kind of split that held the validation proteins out.
    """
    rows = np.union1d(own, fixed)
    scores = checked(method.predict(state, task, proteins, rows), task.aspect)
    if len(scores) * len(scores.terms) <= HELD_CELLS:
        scores = scores.in_memory()

    def among(chosen: Ints) -> tuple[Scores, Labels]:
        labels = task.valid.where(np.isin(task.valid.rows, chosen))
        return scores.take(np.searchsorted(rows, chosen)), labels

    threshold = metrics.best_threshold(*among(own), task.ontology)
    state = dict(state)
    # A method that holds out proteins of its own has more to calibrate on than this.
    found = state.pop("calibration", None)
    calibration = Calibration(**found) if found else _calibrate(method, task, proteins, *among(own))
    if calibration and not found and split not in ("time", "cluster"):
        calibration = calibration.for_new_proteins(task.aspect)
    fmax = metrics.fmax(*among(own))
    figures = {
        "valid_fmax": fmax,
        "valid_proteins": len(own),
        "fixed_fmax": fmax if np.array_equal(own, fixed) else metrics.fmax(*among(fixed)),
        "fixed_proteins": len(fixed),
        "fixed_subset": "all" if len(fixed) == len(task.valid) else "network",
    }
    return Model(task, state, threshold, calibration), figures


def _calibrate(
    method: Method, task: Task, proteins: Proteins, scores: Scores, labels: Labels
) -> Calibration | None:
    rows, clades = labels.rows, well_sampled_clades(proteins.taxa[task.train.rows])
    hit_rows = method.hit_rows(proteins, rows)
    features = protein_features(proteins, rows, method.needs, hit_rows, task, clades)
    weights = new_protein_weights(labels.matrix, task.ontology, task.aspect)
    scores = metrics.propagate(scores, task.ontology)
    return Calibration.fit(held_out_calls(scores, labels.matrix, features, weights, task), clades)

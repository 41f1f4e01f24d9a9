"""Finished runs as the components of an ensemble."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gograph.core.errors import GographError
from gograph.core.task import Task
from gograph.data.dataset import Dataset
from gograph.methods.base import Method, State
from gograph.methods.ensemble import Ensemble
from gograph.methods.from_file import FromFile
from gograph.runs.run import Run, open_run

Finished = dict[tuple[str, str], State]  # by run folder and aspect


def reuse_runs(method: Method, dataset: Dataset, tasks: dict[str, Task]) -> tuple[Method, Finished]:
    """The method with each named run's settings as that component's, and the runs' states.

    A file in place of a run's folder is another tool's predictions.
    """
    if not isinstance(method, Ensemble):
        return method, {}
    components: dict[str, Method] = {}
    finished: Finished = {}
    for name, component in method.components.items():
        if name not in method.runs:
            components[name], inner = reuse_runs(component, dataset, tasks)
            finished |= inner
    folders = {name: path for name, path in method.runs.items() if not Path(path).is_file()}
    for name, folder in method.runs.items():
        if name not in folders:
            components[name] = FromFile(file=folder)
            continue
        run = open_run(folder)
        _check(run, dataset, tasks)
        components[name] = run.bundle.method
        finished |= {(folder, aspect): run.bundle.models[aspect].state for aspect in tasks}
    return replace(method, components=components, runs=folders), finished


def _check(run: Run, dataset: Dataset, tasks: dict[str, Task]) -> None:
    """A run from another split may have trained on what this one validates or tests on."""
    if run.fingerprint != dataset.manifest["fingerprint"]:
        raise GographError(
            f"{run.folder} was trained on another dataset or split, so it cannot be a component "
            "here; train it on this dataset, or leave it out of `runs`"
        )
    for aspect, task in tasks.items():
        if aspect not in run.bundle.models:
            raise GographError(
                f"{run.folder} has no {aspect} model; train it on that aspect, or pass "
                f"--aspect {','.join(run.bundle.models)}"
            )
        theirs = run.bundle.models[aspect].task
        pairs = (theirs.train, task.train), (theirs.valid, task.valid)
        if not all(np.array_equal(one.rows, other.rows) for one, other in pairs):
            raise GographError(
                f"{run.folder} learnt {aspect} from other proteins than this run would; give both "
                "the same --species and --exclude_species"
            )

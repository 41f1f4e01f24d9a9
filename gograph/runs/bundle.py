"""The model bundle: a folder that holds all that prediction needs, so a copy works alone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from gograph.calibration.decoys import DecoyFilter
from gograph.calibration.probability import Calibration
from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.core.files import (
    PathLike,
    checksums,
    finish_replacing,
    read_versioned,
    replacing_in,
    write_versioned,
)
from gograph.core.ontology import Ontology
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.data.store import Contents, open_contents, own_files
from gograph.formats.tensors import load_tensors, save_tensors
from gograph.methods.base import Method, State
from gograph.methods.config import method_from_dict, method_to_dict

FORMAT_VERSION = 2
BUNDLE = "model"  # its folder inside a run
INDEX = "bundle.json"

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Model:
    """One aspect's fitted method."""

    task: Task
    state: State
    threshold: float  # of the best Fmax of propagated scores on validation proteins
    calibration: Calibration | None = None  # format 1 stored none


@dataclass(frozen=True, eq=False)
class Bundle:
    method: Method
    proteins: Proteins  # the dataset's, with only the evidence that the method uses
    ontology: Ontology
    models: dict[str, Model]  # by aspect
    decoy_filter: DecoyFilter | None = None  # for a method that uses vectors which gograph makes
    description: dict[str, Any] = field(default_factory=dict)  # for people: sources and credits

    def scores(self, aspect: str, proteins: Proteins, rows: Ints) -> Scores:
        """The method's own scores, not propagated. `proteins` begins with the bundle's."""
        model = self.models[aspect]
        return checked(self.method.predict(model.state, model.task, proteins, rows), aspect)


class DivergedError(GographError):
    """A model gives scores that are not numbers."""


def checked(scores: Scores, aspect: str) -> Scores:
    """The same scores, but a block with NaN in it raises. NaN would pass for "no such term"."""

    def check(block: ArrayLike) -> ArrayLike:
        if not np.isfinite(np.asarray(block).max(initial=0)):
            raise DivergedError(
                f"the {aspect} model gives scores that are NaN, so its training diverged; train "
                "it with a lower learning_rate"
            )
        return block

    return scores.map(check)


def save_bundle(bundle: Bundle, path: PathLike) -> None:
    index = {
        "config": method_to_dict(bundle.method),
        "aspects": {
            aspect: {"threshold": model.threshold, "calibration": _listed(model.calibration)}
            for aspect, model in bundle.models.items()
        },
        "decoy_filter": _listed(bundle.decoy_filter),
        "description": bundle.description,
    }
    tasks = (model.task for model in bundle.models.values())
    with replacing_in(path, lambda folder: own_files(folder / INDEX)) as draft:
        Contents.of(bundle.ontology, bundle.proteins, tasks).save(draft)
        for aspect, model in bundle.models.items():
            save_tensors(model.state, draft / f"{aspect}.safetensors")
        write_versioned(draft / INDEX, index | {"checksums": checksums(draft)}, FORMAT_VERSION)


def load_bundle(path: PathLike) -> Bundle:
    """From a finished run's folder, or from a bundle copied out of one. Every file is checked."""
    folder = find_bundle(Path(path))
    index = read_versioned(folder / INDEX, FORMAT_VERSION, ("config", "aspects"))
    labels = [f"{aspect}.{name}" for aspect in index["aspects"] for name in ("train", "valid")]
    contents = open_contents(folder, index, labels)
    tasks = contents.tasks
    models = {
        aspect: Model(
            tasks[aspect],
            load_tensors(folder / f"{aspect}.safetensors")[0],
            entry["threshold"],
            _from_lists(Calibration, entry.get("calibration")),
        )
        for aspect, entry in index["aspects"].items()
    }
    return Bundle(
        method_from_dict(index["config"]),
        contents.proteins,
        contents.ontology,
        models,
        _from_lists(DecoyFilter, index.get("decoy_filter")),
        index.get("description", {}),
    )


def _listed(arrays: Calibration | DecoyFilter | None) -> dict[str, Any] | None:
    return arrays and {name: array.tolist() for name, array in arrays._asdict().items()}


def _from_lists(kind: Callable[..., T], lists: dict[str, Any] | None) -> T | None:
    return kind(**{name: np.array(values) for name, values in lists.items()}) if lists else None


def find_bundle(path: Path) -> Path:
    """The bundle's folder, given that or its run's."""
    finish_replacing(path.parent if path.name == BUNDLE else path)
    for folder in (path, path / BUNDLE):
        if (folder / INDEX).exists():
            return folder
    if (path / "run.json").exists():
        raise GographError(f"{path} has not finished training; run its `gograph train` again")
    raise GographError(f"{path} is not a run; give the --out folder of `gograph train`")

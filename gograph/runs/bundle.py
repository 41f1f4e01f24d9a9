"""The model bundle: a folder that holds all that prediction needs, so a copy works alone."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.files import PathLike, read_versioned, replacing
from gograph.core.ontology import Ontology
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.data import store
from gograph.formats.tensors import load_tensors, save_tensors
from gograph.methods.base import Method, State
from gograph.methods.config import method_from_dict, method_to_dict

FORMAT_VERSION = 1
BUNDLE = "model"  # its folder inside a run
_INDEX = "bundle.json"


@dataclass(frozen=True, eq=False)
class Model:
    """One aspect's fitted method."""

    task: Task
    state: State
    threshold: float  # of the best Fmax of propagated scores on validation proteins
    precision: Floats  # [101] on those proteins, at scores of at least 0, 0.01, … 1


@dataclass(frozen=True, eq=False)
class Bundle:
    method: Method
    proteins: Proteins  # the dataset's, with only the evidence that the method uses
    ontology: Ontology
    models: dict[str, Model]  # by aspect

    def scores(self, aspect: str, proteins: Proteins, rows: Ints) -> Scores:
        """The method's own scores, not propagated. `proteins` begins with the bundle's."""
        model = self.models[aspect]
        return self.method.predict(model.state, model.task, proteins, rows)


def save_bundle(bundle: Bundle, path: PathLike) -> None:
    index = {
        "format_version": FORMAT_VERSION,
        "config": method_to_dict(bundle.method),
        "aspects": {
            aspect: {"threshold": model.threshold, "precision": model.precision.tolist()}
            for aspect, model in bundle.models.items()
        },
    }
    with replacing(path) as folder:
        folder.mkdir()
        store.save_ontology(bundle.ontology, folder)
        store.save_proteins(bundle.proteins, folder)
        for aspect, model in bundle.models.items():
            store.save_task(model.task, folder)
            save_tensors(model.state, folder / f"{aspect}.safetensors")
        (folder / _INDEX).write_text(json.dumps(index, indent=1))


def load_bundle(path: PathLike) -> Bundle:
    """From a finished run's folder, or from a bundle copied out of one."""
    folder = Path(path) if (Path(path) / _INDEX).exists() else Path(path) / BUNDLE
    if not (folder / _INDEX).exists():
        if (Path(path) / "run.json").exists():
            raise GographError(f"{path} has not finished training; run its `gograph train` again")
        raise GographError(f"{path} is not a run; give the --out folder of `gograph train`")
    index = read_versioned(folder / _INDEX, FORMAT_VERSION)
    ontology = store.load_ontology(folder)
    models = {
        aspect: Model(
            store.load_task(folder, aspect, ontology),
            load_tensors(folder / f"{aspect}.safetensors")[0],
            entry["threshold"],
            np.asarray(entry["precision"], np.float32),
        )
        for aspect, entry in index["aspects"].items()
    }
    return Bundle(method_from_dict(index["config"]), store.load_proteins(folder), ontology, models)

"""Say what a dataset, a run or a model holds. It needs neither JAX nor the model's plugin."""

import json as json_format
import os
from pathlib import Path
from typing import Any

import numpy as np

from gograph.core.errors import GographError
from gograph.core.files import PathLike, check_outputs, read_versioned, replacing
from gograph.core.ontology import Ontology
from gograph.core.proteins import Proteins
from gograph.core.task import Task
from gograph.data.dataset import Dataset
from gograph.data.store import MANIFEST, load_dataset, open_contents
from gograph.runs.builtin import builtin_folder
from gograph.runs.bundle import BUNDLE, FORMAT_VERSION, INDEX, find_bundle
from gograph.taxonomy import taxon_name

Facts = dict[str, Any]

_RECORD = "run.json"


def info(run: Any = None, data: Any = None, json: PathLike | None = None) -> Facts:
    """What a dataset, a run or a model holds.

    Args:
        run: The folder of a run, a model or a dataset, or the object that stands for one.
            By default, the built-in model.
        data: The same; either name takes all three.
        json: A file to write the result to as well.

    Returns:
        A dict of JSON types. "kind" is "dataset", "run" or "model". All have "go_release",
        "proteins", "species" (taxon, name and proteins, largest first), "evidence", "settings"
        and "aspects". A run or model adds "method", and each aspect's validation figures.

    Example:
        >>> gograph.info("runs/best")["aspects"]["mf"]["valid_fmax"]
    """
    if run is not None and data is not None:
        raise GographError("give one run, model or dataset, as in `gograph info runs/best`")
    source = data if run is None else run
    source = builtin_folder() if source is None else source
    if isinstance(source, Dataset):
        check_outputs([json], [])
        facts = _of_dataset(source)
    else:
        folder = Path(source if isinstance(source, str | os.PathLike) else source.folder)
        check_outputs([json], [folder])
        facts = _of_folder(folder)
    if json:
        with replacing(json) as draft:
            draft.write_text(json_format.dumps(facts, indent=1) + "\n")
    return facts


def _of_folder(folder: Path) -> Facts:
    if not folder.exists():
        raise GographError(f"there is no folder {folder}; check the path")
    if (folder / MANIFEST).exists():
        return _of_dataset(load_dataset(folder))
    if not any((folder / name).exists() for name in (INDEX, BUNDLE, _RECORD)):
        raise GographError(
            f"{folder} is not a dataset, run or model; give the --out of `prepare` or `train`"
        )
    return _of_model(find_bundle(folder))


def _of_dataset(dataset: Dataset) -> Facts:
    facts = _contents(dataset.ontology, dataset.proteins, dataset.tasks)
    for aspect, counts in facts["aspects"].items():
        counts["test"] = len(dataset.test.get(aspect, ()))
    manifest = dataset.manifest
    stored = {"settings": manifest.get("settings", {}), "fingerprint": manifest.get("fingerprint")}
    return {"kind": "dataset"} | facts | stored


def _of_model(folder: Path) -> Facts:
    index = read_versioned(folder / INDEX, FORMAT_VERSION, ("config", "aspects"))
    labels = [f"{aspect}.{name}" for aspect in index["aspects"] for name in ("train", "valid")]
    contents = open_contents(folder, index, labels)
    settings, description = dict(index["config"]), index.get("description", {})
    facts = {"kind": "model", "method": settings.pop("method")}
    facts |= _contents(contents.ontology, contents.proteins, contents.tasks)
    facts |= {"settings": settings, "description": description}
    record = description
    if folder.name == BUNDLE and (folder.parent / _RECORD).exists():
        record = read_versioned(folder.parent / _RECORD, FORMAT_VERSION, ("data", "fingerprint"))
        facts |= {"kind": "run", "data": record["data"], "fingerprint": record["fingerprint"]}
    for aspect, figures in facts["aspects"].items():
        fitted = index["aspects"][aspect]
        figures["threshold"] = fitted["threshold"]
        for name in ("valid_fmax", "seconds"):
            figures[name] = record.get(name, {}).get(aspect)
    return facts


def _contents(ontology: Ontology, proteins: Proteins, tasks: dict[str, Task]) -> Facts:
    trained = np.zeros(len(proteins), bool)
    for task in tasks.values():
        trained[task.train.rows] = True
    taxa, species, counts = np.unique(proteins.taxa, return_inverse=True, return_counts=True)
    training = np.bincount(species, trained)
    return {
        "go_release": ontology.release,
        "proteins": len(proteins),
        "species": [
            {
                "taxon": int(taxa[each]),
                "name": taxon_name(int(taxa[each])) if taxa[each] else "unknown",
                "proteins": int(counts[each]),
                "train": int(training[each]),
            }
            for each in np.argsort(-counts, kind="stable")
        ],
        "evidence": _evidence(proteins),
        "aspects": {
            aspect: {"terms": len(task.terms), "train": len(task.train), "valid": len(task.valid)}
            for aspect, task in tasks.items()
        },
    }


def _evidence(proteins: Proteins) -> Facts:
    """For each kind, how many proteins have it, and its size or origin."""
    found: Facts = {
        kind: {"proteins": int(each.present.sum())} for kind, each in proteins.evidence.items()
    }
    if proteins.signatures:
        found["signatures"]["distinct"] = len(proteins.signatures.names)
    if vectors := proteins.embeddings:
        found["embeddings"] |= {"width": vectors.vectors.shape[1], "model": vectors.model}
    if network := proteins.network:
        # An edge is listed from both ends, unless a cap on a protein's edges cut it from one.
        edges = network.matrix()
        found["network"] |= {
            "edges": (edges + edges.T).nnz // 2,
            "channels": network.channel_names.tolist(),
        }
    return found

"""Datasets and their parts on disk: JSON for names, and `.npy` arrays that are memory-mapped.

Each part's files start with the part's name, so several parts can share a folder. Only
`save_dataset` is atomic by itself; the others write into a folder that their caller is drafting.
"""

import dataclasses
import hashlib
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from gograph.core.arrays import strings
from gograph.core.errors import GographError
from gograph.core.evidence import Embeddings, Hits, Network, Sequences, Signatures
from gograph.core.files import PathLike, replacing
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.proteins import Proteins
from gograph.core.task import Labels, Task
from gograph.data.dataset import Dataset

FORMAT_VERSION = 1
MANIFEST = "manifest.json"

_TYPES = (Ontology, Proteins, Labels, Sequences, Signatures, Embeddings, Network, Hits)
_BY_NAME = {kind.__name__: kind for kind in _TYPES}


def _encode(value: Any, folder: Path, name: str) -> Any:
    """What stands for a value in JSON, once its arrays are in files of their own."""
    if isinstance(value, _TYPES):
        fields = {
            field.name: _encode(getattr(value, field.name), folder, f"{name}.{field.name}")
            for field in dataclasses.fields(value)
            if field.name != "copy_of"  # only a table in memory has copies
        }
        return {"type": type(value).__name__, "fields": fields}
    if sparse.issparse(value):
        _encode(value.indptr, folder, f"{name}.indptr")
        _encode(value.indices, folder, f"{name}.indices")
        return {"type": "pattern", "shape": [int(size) for size in value.shape]}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"type": "strings", "values": value.tolist()}
    if isinstance(value, np.ndarray):
        np.save(folder / f"{name}.npy", value)
        return {"type": "array"}
    if isinstance(value, dict):
        return {"type": "mapping", "values": dict(sorted(value.items()))}
    return value.item() if isinstance(value, np.generic) else value


def _decode(entry: Any, folder: Path, name: str) -> Any:
    def array(name: str) -> Any:
        # Copy-on-write, since SciPy sorts and prunes its arrays in place.
        return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c"))

    match entry:
        case {"type": "array"}:
            return array(name)
        case {"type": "strings", "values": values}:
            return strings(values)
        case {"type": "mapping", "values": values}:
            return values
        case {"type": "pattern", "shape": shape}:
            indices, indptr = array(f"{name}.indices"), array(f"{name}.indptr")
            return sparse.csr_array((np.ones(len(indices), bool), indices, indptr), tuple(shape))
        case {"type": kind, "fields": fields}:
            values = {key: _decode(part, folder, f"{name}.{key}") for key, part in fields.items()}
            if kind == "Hits" and "searched" not in values:  # as format 1 stored them
                return Hits.of(**values)
            return _BY_NAME[kind](**values)
    return entry


def _save(value: Any, folder: PathLike, name: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    entry = {"format_version": FORMAT_VERSION} | _encode(value, Path(folder), name)
    Path(folder, f"{name}.json").write_text(json.dumps(entry))


def _load(folder: PathLike, name: str) -> Any:
    """A part, or for a name that is no part, its JSON as it is."""
    try:
        entry = json.loads(Path(folder, f"{name}.json").read_text())
        if entry["format_version"] > FORMAT_VERSION:
            raise GographError(
                f"{folder} has format version {entry['format_version']}, and this gograph reads "
                f"up to {FORMAT_VERSION}; upgrade gograph"
            )
        return _decode(entry, Path(folder), name)
    except (FileNotFoundError, ValueError, KeyError, EOFError) as error:
        raise GographError(
            f"{folder} is incomplete or damaged ({name}: {error}); copy or make it again"
        ) from None


def save_ontology(ontology: Ontology, folder: PathLike) -> None:
    _save(ontology, folder, "ontology")


def load_ontology(folder: PathLike) -> Ontology:
    return _load(folder, "ontology")


def save_proteins(proteins: Proteins, folder: PathLike) -> None:
    _save(proteins, folder, "proteins")


def load_proteins(folder: PathLike) -> Proteins:
    return _load(folder, "proteins")


def save_task(task: Task, folder: PathLike) -> None:
    _save(task.train, folder, f"{task.aspect}.train")
    _save(task.valid, folder, f"{task.aspect}.valid")


def load_task(folder: PathLike, aspect: str, ontology: Ontology) -> Task:
    train, valid = (_load(folder, f"{aspect}.{part}") for part in ("train", "valid"))
    return Task(aspect, ontology, train, valid)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _counts(dataset: Dataset) -> dict[str, Any]:
    network = dataset.proteins.network
    counts: dict[str, Any] = {
        "proteins": len(dataset.proteins),
        "network_proteins": int(network.present.sum()) if network else 0,
        "network_edges": len(network.neighbours) // 2 if network else 0,
    }
    for aspect, task in dataset.tasks.items():
        counts[aspect] = {
            "train": len(task.train),
            "valid": len(task.valid),
            "test": len(dataset.test.get(aspect, ())),
            "terms": len(task.terms),
        }
    return counts | dataset.manifest.get("counts", {})


def is_dataset(folder: PathLike) -> bool:
    return Path(folder, MANIFEST).is_file() and Path(folder, "proteins.json").is_file()


def foreign_files(folder: PathLike) -> list[str]:
    """What a dataset's folder holds that `save_dataset` did not put there."""
    parts = rf"manifest|ontology|proteins|({'|'.join(ASPECTS)})\.(train|valid|test)"
    own = re.compile(rf"({parts})(\.json|[.a-z_]*\.npy)|\.DS_Store")
    return sorted(path.name for path in Path(folder).iterdir() if not own.fullmatch(path.name))


def save_dataset(dataset: Dataset, folder: PathLike) -> dict[str, Any]:
    """Writes or replaces the folder, and returns the manifest with its counts and fingerprint.

    The fingerprint is a digest of the contents alone, not of where or when they were read.
    """
    with replacing(folder) as draft:
        save_ontology(dataset.ontology, draft)
        save_proteins(dataset.proteins, draft)
        for task in dataset.tasks.values():
            save_task(task, draft)
        for aspect, labels in dataset.test.items():
            _save(labels, draft, f"{aspect}.test")
        listing = "".join(f"{file.name} {checksum(file)}\n" for file in sorted(draft.iterdir()))
        own = {
            "format_version": FORMAT_VERSION,
            "fingerprint": hashlib.sha256(listing.encode()).hexdigest(),
            "counts": _counts(dataset),
        }
        manifest = own | dataset.manifest | own
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    return manifest


def load_dataset(folder: PathLike) -> Dataset:
    """The dataset in a folder. An aspect is missing from `test` if it has no test proteins."""
    if not Path(folder, MANIFEST).is_file():
        raise GographError(
            f"{folder} is not a dataset (it has no {MANIFEST}); make one with `gograph prepare`"
        )
    manifest = _load(folder, "manifest")
    ontology, counts = load_ontology(folder), manifest["counts"]
    tasks = {aspect: load_task(folder, aspect, ontology) for aspect in ASPECTS if aspect in counts}
    test = {aspect: _load(folder, f"{aspect}.test") for aspect in tasks if counts[aspect]["test"]}
    return Dataset(ontology, load_proteins(folder), tasks, test, manifest)

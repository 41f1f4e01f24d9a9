"""Datasets on disk, and the ontology, proteins and labels that a saved model carries."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from gograph.core.errors import GographError
from gograph.core.files import (
    SCRATCH,
    PathLike,
    cache_folder,
    check_folder,
    checksums,
    damaged,
    finish_replacing,
    kinds_of,
    read_versioned,
    replacing_in,
    verify_checksums,
    write_versioned,
)
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.progress import say
from gograph.core.proteins import Proteins
from gograph.core.task import Labels, Task, aspect_task
from gograph.data.consistency import label_rules, ontology_rules, protein_rules
from gograph.data.dataset import Dataset
from gograph.data.parts import FORMAT_VERSION, Encoding, PartReader, save_part

MANIFEST = "manifest.json"

_LABEL_SETS = ("train", "valid", "test", "gained", "earlier")  # each is stored as ASPECT.SET
# The files of every part that format 1 knew. Since then, an index lists its folder's files.
_FORMAT_1_FILES = re.compile(
    r"""(ontology | proteins | (mf|bp|cc)\.(train|valid|test)) \.json
    | ( (mf|bp|cc) \.(train|valid|test) \.(rows | matrix\.(indices|indptr))
      | ontology \.(aspects | slim | parents\.(indices|indptr))
      | proteins \.( taxa | sequences\.(offsets|letters) | signatures\.matrix\.(indices|indptr)
                  | embeddings\.(vectors|present) | hits\.(offsets|targets|bits|identity)
                  | network\.(offsets|neighbours|weights|present|channels) )
      ) \.npy""",
    re.VERBOSE,
)


class Contents(NamedTuple):
    """What datasets and saved models both hold."""

    ontology: Ontology
    proteins: Proteins
    labels: dict[str, dict[str, Labels]]  # by set ("train", "valid", …) and aspect

    @classmethod
    def of(
        cls,
        ontology: Ontology,
        proteins: Proteins,
        tasks: Iterable[Task],
        **sets: dict[str, Labels],
    ) -> "Contents":
        tasks = list(tasks)
        train = {aspect: labels for task in tasks for aspect, labels in task.other_aspects.items()}
        train |= {task.aspect: task.train for task in tasks}
        valid = {task.aspect: task.valid for task in tasks}
        return cls(ontology, proteins, {"train": train, "valid": valid, **sets})

    @classmethod
    def read(cls, reader: PartReader, labels: Iterable[str]) -> "Contents":
        """`labels` names the label parts to read, as in "mf.train"."""
        ontology, proteins = reader.load("ontology"), reader.load("proteins")
        reader.check("ontology", ontology_rules(ontology))
        reader.check("proteins", protein_rules(proteins))
        sets: dict[str, dict[str, Labels]] = {name: {} for name in _LABEL_SETS}
        for part in labels:
            aspect, name = part.split(".")
            sets[name][aspect] = reader.load(part)
            reader.check(part, label_rules(sets[name][aspect], len(proteins)))
        return cls(ontology, proteins, sets)

    @property
    def parts(self) -> dict[str, Any]:
        parts: dict[str, Any] = {"ontology": self.ontology, "proteins": self.proteins}
        for name, by_aspect in self.labels.items():
            parts |= {f"{aspect}.{name}": labels for aspect, labels in by_aspect.items()}
        return parts

    @property
    def tasks(self) -> dict[str, Task]:
        return {
            aspect: aspect_task(aspect, self.ontology, self.labels["train"], valid)
            for aspect, valid in self.labels["valid"].items()
        }

    def save(self, folder: Path) -> int:
        """Returns the format version that it takes to read them."""
        return max(save_part(value, folder, name) for name, value in self.parts.items())


def open_contents(
    folder: Path, index: Mapping[str, Any], format_1_labels: Iterable[str], intact: bool = False
) -> Contents:
    """A folder's contents, checked against the checksums in its index.

    An index of format 1 has none and lists no files. There the caller says which label parts to
    read, and their arrays are checked one by one unless they are known to be `intact`.
    """
    listed = index.get("checksums")
    verify_checksums(folder, listed or {})
    parts = (f"{aspect}.{name}" for aspect in ASPECTS for name in _LABEL_SETS)
    labels = [part for part in parts if f"{part}.json" in listed] if listed else format_1_labels
    return Contents.read(PartReader(folder, verified=intact or bool(listed)), labels)


def own_files(index: Path) -> list[Path]:
    """The files that gograph wrote beside the index of a dataset or model, even a damaged one."""
    if not index.exists():
        return []
    try:
        names = json.loads(index.read_bytes())["checksums"]
    except (ValueError, KeyError, TypeError):
        names = [path.name for path in index.parent.iterdir()]
        weights = [] if index.name == MANIFEST else [f"{each}.safetensors" for each in ASPECTS]
        names = [*filter(_FORMAT_1_FILES.fullmatch, names), *weights]
    return [index, *(path for path in index.parent.iterdir() if path.name in names)]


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


def _fingerprint(digests: Mapping[str, str]) -> str:
    listing = "".join(f"{name} {digest}\n" for name, digest in sorted(digests.items()))
    return hashlib.sha256(listing.encode()).hexdigest()


def _fingerprint_of(contents: Contents) -> str:
    """A digest of the files that format 1 would have written.

    Runs find their dataset by it, so it must not change with gograph's version.
    """
    digests = {}
    for name, value in contents.parts.items():
        if _FORMAT_1_FILES.fullmatch(f"{name}.json"):
            encoding = Encoding(essentials=True)
            text = encoding.text(value, name)
            digests[f"{name}.json"] = hashlib.sha256(text.encode()).hexdigest()
            for file, array in encoding.arrays.items():
                digest = hashlib.sha256()
                np.lib.format.write_array(SimpleNamespace(write=digest.update), array)
                digests[file] = digest.hexdigest()
    return _fingerprint(digests)


def _contents_of(dataset: Dataset) -> Contents:
    sets = {"test": dataset.test, "gained": dataset.gained, "earlier": dataset.earlier}
    return Contents.of(dataset.ontology, dataset.proteins, dataset.tasks.values(), **sets)


def stored_folder(dataset: Dataset) -> Path:
    """A folder that holds these contents: the one they came from, or else one in the cache."""
    fingerprint = _fingerprint_of(_contents_of(dataset))
    if (origin := dataset.manifest.get("folder")) and is_dataset(origin):
        manifest = read_versioned(Path(origin, MANIFEST), FORMAT_VERSION, ("fingerprint",))
        if manifest["fingerprint"] == fingerprint:
            return Path(origin)
    copy = cache_folder("datasets") / fingerprint[:16]
    with FileLock(f"{copy}.lock"):
        if not is_dataset(copy):
            say(f"Storing the dataset in {copy}, where the run can find it again")
            manifest = {key: item for key, item in dataset.manifest.items() if key != "counts"}
            save_dataset(replace(dataset, manifest=manifest), copy)
    return copy


def is_dataset(folder: PathLike) -> bool:
    finish_replacing(Path(folder))
    has_parts = Path(folder, MANIFEST).is_file() and Path(folder, "proteins.json").is_file()
    return has_parts or "dataset" in kinds_of(Path(folder))


def check_dataset_folder(
    folder: PathLike, overwrite: bool, inputs: Iterable[PathLike | None] = ()
) -> None:
    """Raise, before any work, unless the folder is new, empty, or a dataset to overwrite."""
    path, inputs = Path(folder), [Path(each) for each in inputs if each]
    check_folder(path, inputs, "dataset")
    if is_dataset(path):
        if not overwrite:
            raise GographError(f"{path} already holds a dataset; add --overwrite or change --out")
        if used := {each.resolve() for each in inputs} & set(own_files(path.resolve() / MANIFEST)):
            raise GographError(f"{min(used)} is one of the inputs; choose another --out")
    elif path.exists() and not all(each.name.startswith(SCRATCH) for each in path.iterdir()):
        raise GographError(f"{path} exists and is not a dataset; choose another --out")


def save_dataset(dataset: Dataset, folder: PathLike, overwrite: bool = True) -> dict[str, Any]:
    """Write a dataset, whole or not at all. Files in the folder that are not gograph's stay.

    Args:
        dataset: What to write.
        folder: Where. It need not exist.
        overwrite: Whether to replace a dataset that is there.

    Returns:
        The manifest, with counts, the folder and a fingerprint. That is a digest of the contents
        alone, not of where or when they were read.

    Example:
        >>> save_dataset(load_dataset("data"), "copy")["fingerprint"]
    """
    contents, target = _contents_of(dataset), Path(folder)
    with replacing_in(target, lambda place: own_files(place / MANIFEST)) as draft:
        version = contents.save(draft)
        own = {
            "format_version": version,
            "fingerprint": _fingerprint_of(contents),
            "counts": _counts(dataset),
            "checksums": checksums(draft),
        }
        manifest = own | dataset.manifest | own
        manifest.pop("folder", None)
        write_versioned(draft / MANIFEST, manifest, version)
        # The folder may have changed since the caller checked it, before the long work.
        if not is_dataset(target):
            if taken := [path.name for path in draft.iterdir() if (target / path.name).exists()]:
                raise GographError(f"{target} holds {taken[0]} but is no dataset; move that file")
        elif not overwrite:
            raise GographError(f"{target} already holds a dataset; add --overwrite or change --out")
    return manifest | {"folder": str(target.resolve())}


def load_dataset(folder: PathLike) -> Dataset:
    """The dataset in a folder. Every file is checked, and a damaged one is refused by name.

    Args:
        folder: The `--out` of `gograph prepare`.

    Returns:
        The dataset. An aspect is missing from its `test` if it has no test proteins.

    Example:
        >>> load_dataset("data").tasks["mf"].train.matrix.shape
    """
    path = Path(folder)
    finish_replacing(path)
    if not (path / MANIFEST).is_file():
        raise GographError(
            f"{folder} is not a dataset (it has no {MANIFEST}); make one with `gograph prepare`"
        )
    manifest = read_versioned(path / MANIFEST, FORMAT_VERSION, ("fingerprint", "counts"))
    counts = manifest["counts"]
    aspects = [aspect for aspect in ASPECTS if aspect in counts]
    labels = [f"{aspect}.{name}" for aspect in aspects for name in ("train", "valid")]
    labels += [f"{aspect}.test" for aspect in aspects if counts[aspect]["test"]]
    intact = "checksums" in manifest or manifest["fingerprint"] == _fingerprint(
        {file.name: checksum(file) for file in own_files(path / MANIFEST) if file.name != MANIFEST}
    )
    contents = open_contents(path, manifest, labels, intact)  # it names the file, if it can
    if not intact:
        raise damaged(path, f"its files no longer match the fingerprint in {MANIFEST}")
    manifest["folder"], sets = str(path.resolve()), contents.labels
    test = {aspect: labels for aspect, labels in sets["test"].items() if len(labels)}
    later = {"gained": sets["gained"], "earlier": sets["earlier"]}
    return Dataset(contents.ontology, contents.proteins, contents.tasks, test, manifest, **later)

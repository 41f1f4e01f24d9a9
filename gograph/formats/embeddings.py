"""One vector a protein: gograph's `.npz`, HDF5 as UniProt ships it, or a table of numbers."""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gograph.core.arrays import Floats
from gograph.core.errors import GographError
from gograph.core.files import PathLike, replacing
from gograph.formats.columns import DECIMAL, PROTEIN
from gograph.formats.ids import protein_id
from gograph.formats.layout import Layout
from gograph.formats.rows import missing
from gograph.formats.table import Table
from gograph.formats.text import expand

VECTORS = Layout(
    "table of an id and a vector",
    {"protein": PROTEIN.at(0), "vector": DECIMAL.only_at(1)},
    ragged=True,
)


class Vectors(NamedTuple):
    ids: list[str]
    vectors: Floats  # [ids, width] float32
    model: str = ""


def write_embeddings(path: PathLike, ids: Iterable[str], vectors: Floats, model: str = "") -> None:
    """An `.npz` with `ids`, `vectors` and `model`, whatever the name ends in."""
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, ids=np.array(list(ids), str), vectors=vectors, model=np.array(model))


def read_embeddings(path: PathLike) -> Vectors:
    file, *others = expand(path)
    if others:
        raise GographError(f"{path} matches several files; put all the vectors in one")
    suffix = file.suffix.lower()
    if suffix == ".npz" or zipfile.is_zipfile(file):
        ids, vectors, model = _from_npz(file)
    else:
        ids, vectors, model = _from_hdf5(file) if suffix in (".h5", ".hdf5") else _from_table(file)
    if vectors.ndim != 2 or len(vectors) != len(ids) or not vectors.size:
        raise GographError(
            f"{path} has {len(ids):,} ids but vectors of shape {vectors.shape}; "
            "give one vector for each id"
        )
    if not (finite := np.isfinite(vectors).all(1)).all():
        name = ids[np.argmin(finite)]
        raise GographError(f"{path}: the vector of {name} is not finite; compute it again")
    # Tools often key a vector by the whole FASTA header.
    return Vectors([protein_id(name.partition(" ")[0]) for name in ids], vectors, model)


def _stacked(path: Path, ids: list[str], vectors: list[Floats]) -> Vectors:
    for name, vector in zip(ids, vectors, strict=True):
        if vector.ndim != 1 or vector.shape != vectors[0].shape:
            raise GographError(
                f"{path}: {name} has an array of shape {vector.shape}; give every protein one "
                "vector of the same width, averaged over its residues"
            )
    return Vectors(ids, np.array(vectors, np.float32))


def _from_npz(path: Path) -> Vectors:
    try:
        with np.load(path) as arrays:
            key = next((key for key in ("vectors", "embeddings") if key in arrays), None)
            if "ids" not in arrays or key is None:
                return _stacked(path, arrays.files, [arrays[name] for name in arrays.files])
            ids, vectors = arrays["ids"].astype(str).tolist(), np.asarray(arrays[key], np.float32)
            return Vectors(ids, vectors, str(arrays.get("model", "")))
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise GographError(
            f"cannot read {path} ({error}); write it with "
            "numpy.savez(path, ids=numpy.array(ids, str), vectors=vectors)"
        ) from None


def _from_hdf5(path: Path) -> Vectors:
    try:
        import h5py
    except ImportError:
        raise GographError(f"reading {path} needs h5py; run `pip install h5py`") from None
    with h5py.File(path) as file:
        return _stacked(path, list(file), [np.asarray(file[name]) for name in file])


def _from_table(path: Path) -> Vectors:
    table = Table(path, "vectors", [VECTORS])
    start = table.index("vector")
    end = max(i for i, cell in enumerate(table.head.row(0)) if cell) + 1
    ids, blocks = [], []
    for rows in table:
        values = np.zeros((len(rows), end - start), np.float32)
        for index in range(start, end):
            values[:, index - start] = rows.numbers(index)
        good = np.isfinite(values).sum(1) == end - start
        for index in range(end, rows.width):
            good &= missing(rows.column(index))
        rows.require(good, f"an id and {end - start} numbers")
        ids += table.cells(rows, "protein").to_pylist()
        blocks.append(values)
    return Vectors(ids, np.concatenate(blocks))

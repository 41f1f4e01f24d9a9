"""The data folder that DeepGraphGO's authors distribute."""

import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from gograph.core.arrays import Ints, Strings
from gograph.core.errors import GographError
from gograph.core.ontology import ASPECTS
from gograph.data.annotations import AnnotationReader, Annotations
from gograph.data.assemble import Inputs
from gograph.formats.ids import read_ids
from gograph.formats.splits import PARTS

NODES, NETWORK, SIGNATURES = "ppi_pid_list.txt", "ppi_mat.npz", "ppi_interpro.npz"


def _matrix(path: Path, rows: int) -> sparse.coo_array:
    try:
        matrix = sparse.coo_array(sparse.load_npz(path))
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
        raise GographError(f"{path} is no SciPy matrix ({error}); unpack it again") from None
    if matrix.shape[0] != rows or (path.name == NETWORK and matrix.shape[1] != rows):
        raise GographError(
            f"{path} has {matrix.shape[0]:,} rows and {matrix.shape[1]:,} columns, but {NODES} "
            f"lists {rows:,} proteins; take both from the same release"
        )
    if not (np.isfinite(matrix.data) & (matrix.data >= 0)).all():
        raise GographError(f"{path} holds a negative or non-finite value; unpack it again")
    matrix.eliminate_zeros()
    return matrix


def _labels(folder: Path, aspect: str, part: str, reader: AnnotationReader) -> Annotations:
    """The part's annotations in this aspect, for the proteins on its list."""
    annotations = reader.read(folder / f"{aspect}_{part}_go.txt")
    listed = reader.names.add(read_ids(folder / f"{aspect}_{part}_pid_list.txt"))
    keep = reader.ontology.aspects[annotations.terms] == ASPECTS.index(aspect)
    reader.report.drop("annotations in another aspect than their file's", (~keep).sum())
    on_list = np.isin(annotations.proteins, listed)
    reader.report.drop("annotations of proteins not on their list", (keep & ~on_list).sum())
    annotations = annotations.where(keep & on_list)
    unlabelled = np.setdiff1d(listed, annotations.proteins)
    reader.report.drop("listed proteins with no label", len(unlabelled))
    return annotations


def read_authors_folder(
    folder: Path, inputs: Inputs, reader: AnnotationReader
) -> tuple[Ints, list[Path]]:
    """Adds the folder to `inputs`. Returns each annotation's part, and the files that were used."""
    if not (folder / NODES).is_file():
        raise GographError(f"{folder} has no {NODES}; give the authors' unpacked data folder")
    ids = read_ids(folder / NODES, repeats=True)
    inputs.listed_nodes = codes = inputs.names.add(ids)

    matrix = _matrix(folder / NETWORK, len(ids))
    source = inputs.edges.source(folder / NETWORK, [])
    source.scale = 1.0 if matrix.data.max(initial=0) <= 1 else max(1000.0, matrix.data.max())
    no_channels = np.zeros((matrix.nnz, 0), np.uint16)
    inputs.edges.add(source, codes[matrix.row], codes[matrix.col], matrix.data, no_channels)

    # The authors did not publish which InterPro entry each column stands for.
    matrix = _matrix(folder / SIGNATURES, len(ids))
    columns = pa.array(f"column{column:06d}" for column in range(matrix.shape[1]))
    pairs = pa.array(ids).take(matrix.row), columns.take(matrix.col)
    inputs.signatures[folder / SIGNATURES] = [pairs]

    parts, files = [], [folder / name for name in (NODES, NETWORK, SIGNATURES)]
    for aspect in ASPECTS:
        for number, part in enumerate(PARTS):
            if own := sorted(folder.glob(f"{aspect}_{part}[._]*")):
                inputs.annotations.append(_labels(folder, aspect, part, reader))
                parts.append(np.full(len(inputs.annotations[-1].terms), number))
                inputs.sequences += [path for path in own if path.suffix == ".fasta"]
                files += [path for path in own if path.suffix in (".fasta", ".txt")]
    if not parts:
        raise GographError(f"{folder} has no labels, such as mf_train_go.txt; unpack it again")
    return np.concatenate(parts), files


def require_disjoint(annotations: Annotations, parts: Ints, aspects: Ints, ids: Strings) -> None:
    """Stops if a protein is in two parts of one aspect. `aspects` has one entry a term."""
    keys = annotations.proteins.astype(np.int64) * len(ASPECTS) + aspects[annotations.terms]
    keys, members = np.divmod(np.unique(keys * len(PARTS) + parts), len(PARTS))
    if len(repeated := np.flatnonzero(keys[1:] == keys[:-1])):
        row, aspect = divmod(keys[repeated[0]], len(ASPECTS))
        first, second = (f"{ASPECTS[aspect]}_{PARTS[p]}" for p in members[repeated[0] :][:2])
        raise GographError(f"{ids[row]} is in both {first} and {second}; remove it from one list")

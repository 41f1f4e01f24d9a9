"""The model that ships in the package: making a bundle small, and unpacking it for use."""

import tarfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from gograph.core.arrays import Floats
from gograph.core.files import PathLike, cache_folder, finish_replacing, replacing, replacing_in
from gograph.core.progress import say
from gograph.data.store import checksum
from gograph.runs.bundle import INDEX, Bundle

ARCHIVE = Path(__file__).parent.parent / "builtin" / "model.tar.xz"
LARGE = 50_000  # values in an array that is worth rounding
LEVELS = 8  # to a standard deviation; the rounding error is then 4% of the weights' spread
PRIOR_BITS = 4  # of each term frequency's mantissa


def builtin_folder() -> Path:
    """The built-in model's bundle, which is unpacked into the user's cache on first use."""
    folder = cache_folder("models") / checksum(ARCHIVE)[:16]
    with FileLock(f"{folder}.lock"):
        finish_replacing(folder)
        if not (folder / INDEX).exists():
            say(f"Unpacking the built-in model into {folder}; this happens once")
            with replacing_in(folder) as draft, tarfile.open(ARCHIVE) as archive:
                archive.extractall(draft, filter="data")
    return folder


def pack(bundle_folder: PathLike, archive: PathLike) -> None:
    with replacing(archive) as draft, tarfile.open(draft, "w:xz", preset=9) as packed:
        for path in sorted(Path(bundle_folder).iterdir()):
            entry = tarfile.TarInfo(path.name)  # with no owner and no date
            entry.size = path.stat().st_size
            with path.open("rb") as file:
                packed.addfile(entry, file)


def compact(bundle: Bundle) -> Bundle:
    """Nearly the same model, in a form that compresses to a fraction of the size.

    Large weight matrices are rounded to few distinct values. The reference proteins' vectors are
    dropped, unless a network makes them evidence for other proteins: any that is asked about is
    embedded again.
    """
    proteins = bundle.proteins
    if proteins.embeddings and proteins.embeddings.model and not proteins.network:
        proteins = replace(proteins, embeddings=proteins.embeddings.empty(len(proteins)))
    models = {a: replace(model, state=_rounded(model.state)) for a, model in bundle.models.items()}
    return replace(bundle, proteins=proteins, models=models)


def _rounded(node: Any, name: str = "") -> Any:
    if isinstance(node, dict):
        return {key: _rounded(item, key) for key, item in node.items()}
    if node.dtype != np.float32 or node.size < LARGE:
        return node
    return _to_few_digits(node) if name == "priors" else _to_grid(node)


def _to_grid(weights: Floats) -> Floats:
    """The step is a power of two, so that the low bytes of every value are zero."""
    step = np.float32(2.0 ** np.ceil(np.log2(weights.std() / LEVELS + 1e-30)))
    return np.rint(weights / step) * step + np.float32(0)  # adding 0 turns -0 into 0


def _to_few_digits(frequencies: Floats) -> Floats:
    """Frequencies are read on a log scale, so each keeps its relative precision."""
    mantissas, exponents = np.frexp(frequencies)
    return np.ldexp(np.rint(mantissas * 2**PRIOR_BITS), exponents - PRIOR_BITS)

"""Names for the array types in use, and the index arithmetic of ragged rows."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Strings: TypeAlias = NDArray[np.object_]
Tree: TypeAlias = Any  # a pytree of arrays
Leaf: TypeAlias = Any  # of a pytree: a NumPy array when it is built, a JAX array on a device


def strings(values: Iterable[str]) -> Strings:
    return np.fromiter(values, dtype=object)


def offsets_of(lengths: Ints) -> Ints:
    """Where each ragged row starts, followed by where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The ranges `start, start + 1, …` of the given lengths, one after another."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])

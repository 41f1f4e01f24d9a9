"""Names for the array types in use, and the index arithmetic of ragged rows."""

from collections.abc import Iterable, Iterator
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


def padded_blocks(count: int, height: int) -> Iterator[tuple[Ints, Ints]]:
    """The positions below `count` in blocks, each also filled up to `height` by repeating its last.

    Jitted code that takes the filled blocks sees one shape, and so compiles once.
    """
    for start in range(0, count, height):
        positions = np.arange(start, start + height)
        yield positions[: count - start], positions.clip(max=count - 1)


def stable_order(*keys: Ints) -> Ints:
    """The positions that sort by the first key, then the second, and so on. Keys lie in [0, 2³²).

    This is `np.lexsort` with the keys reversed, but several times as fast: each pass sorts plain
    64-bit integers that hold a key in the high half and a position in the low half.
    """
    order = positions = np.arange(len(keys[0]), dtype=np.uint32)
    for key in reversed(keys):
        packed = np.ascontiguousarray(key).take(order).astype(np.uint64) << np.uint64(32)
        order = order.take(np.sort(packed | positions).astype(np.uint32))
    return order


def descending(values: Floats) -> Ints:
    """Sort keys that put the largest of some float32 values first. None may be negative."""
    return ~values.view(np.uint32)  # the bits of such floats rise with them

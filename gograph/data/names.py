"""Names as small integers, so that millions of rows can be joined with array operations."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from gograph.core.arrays import Ints
from gograph.formats.ids import protein_id


def mapped(cells: pa.Array, function: Callable[[str], int]) -> Ints:
    """The function of each cell, called once for each distinct one."""
    encoded = cells.dictionary_encode()
    values = np.fromiter(map(function, encoded.dictionary.to_pylist()), np.int32)
    return values[encoded.indices.to_numpy()]


class Names:
    """Numbers protein names in the order they are met. No result may depend on that order."""

    def __init__(self) -> None:
        self.codes: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.codes)

    def _code(self, name: str) -> int:
        code = self.codes.get(name)
        return self.codes.setdefault(protein_id(name), len(self.codes)) if code is None else code

    def add(self, names: pa.Array | Iterable[str]) -> Ints:
        if isinstance(names, pa.Array):
            return mapped(names, self._code)
        return np.fromiter(map(self._code, names), np.int32)

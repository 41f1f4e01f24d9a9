"""Names as small integers, so that millions of rows can be joined with array operations."""

from collections.abc import Callable, Iterable
from itertools import repeat

import numpy as np
import pyarrow as pa

from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.formats.ids import protein_id

MAX_NAMES = 50_000_000


def mapped(cells: pa.Array, function: Callable[[str], int]) -> Ints:
    """The function of each cell, called once for each distinct one."""
    encoded = cells.dictionary_encode()
    values = np.fromiter(map(function, encoded.dictionary.to_numpy(False)), np.int32)
    return values[encoded.indices.to_numpy()]


class Names:
    """Numbers protein names in the order they are met. No result may depend on that order."""

    def __init__(self) -> None:
        self.codes: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.codes)

    def add(self, names: pa.Array | Iterable[str]) -> Ints:
        if isinstance(names, pa.Array):
            encoded = names.dictionary_encode()
            return self.add(encoded.dictionary.to_numpy(False))[encoded.indices.to_numpy()]
        spelled = list(names)
        codes = np.fromiter(map(self.codes.get, spelled, repeat(-1)), np.int32)
        for position in np.flatnonzero(codes < 0).tolist():
            codes[position] = self.codes.setdefault(protein_id(spelled[position]), len(self.codes))
        if len(self.codes) > MAX_NAMES:
            raise GographError(
                f"the inputs go past the limit of {MAX_NAMES:,} protein names and aliases; "
                "give the files of the species you need, not a whole database"
            )
        return codes

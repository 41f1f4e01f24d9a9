"""Proteins and what is known about them, labels apart."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gograph.core.arrays import Ints, Strings
from gograph.core.evidence import Embeddings, Hits, Network, Sequences, Signatures

EVIDENCE = ("sequences", "signatures", "embeddings", "network", "hits")


@dataclass(frozen=True, eq=False)
class Proteins:
    """A table of proteins. Everywhere else a protein is its row here.

    It holds no labels, so training proteins and new ones are the same type. A dataset's
    proteins are the first `reference` rows; proteins to annotate are appended after them, which
    leaves every row that a fitted model refers to where it was.
    """

    ids: Strings  # [proteins]
    taxa: Ints  # [proteins] NCBI taxon ids, 0 where unknown
    reference: int
    aliases: dict[str, int] = field(default_factory=dict)  # other names of reference rows
    sequences: Sequences | None = None
    signatures: Signatures | None = None
    embeddings: Embeddings | None = None
    network: Network | None = None
    hits: Hits | None = None  # only those that the user gave; others are searched for on demand

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def index(self) -> dict[str, int]:
        """The row for each id and alias. A new protein wins over a reference one of its name."""
        return self.aliases | {name: row for row, name in enumerate(self.ids)}

    def find(self, names: Iterable[str]) -> Ints:
        """Rows, with -1 for an unknown name."""
        return np.fromiter((self.index.get(name, -1) for name in names), np.int32)

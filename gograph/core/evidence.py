"""The kinds of evidence about proteins. Each has one row for every protein of a `Proteins`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints, Strings, offsets_of

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
UNKNOWN_RESIDUE = "X"


@dataclass(frozen=True, eq=False)
class Sequences:
    """Upper-case ASCII residues, end to end: the 20 amino acids and X. Empty means missing."""

    offsets: Ints  # [proteins + 1]
    letters: Ints  # [residues] uint8

    @classmethod
    def of(cls, sequences: list[bytes]) -> "Sequences":
        lengths = np.fromiter(map(len, sequences), np.int64)
        return cls(offsets_of(lengths), np.frombuffer(b"".join(sequences), np.uint8))

    def __getitem__(self, row: int | np.integer) -> bytes:
        return self.letters[self.offsets[row] : self.offsets[row + 1]].tobytes()

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def present(self) -> Bools:
        return self.lengths > 0


@dataclass(frozen=True, eq=False)
class Signatures:
    """Domains and families, from InterPro or its member databases."""

    names: Strings  # [signatures]
    matrix: sparse.csr_array  # [proteins, signatures] bool

    @property
    def present(self) -> Bools:
        return np.diff(self.matrix.indptr) > 0


@dataclass(frozen=True, eq=False)
class Embeddings:
    """One vector a protein, zero where there is none."""

    vectors: Floats  # [proteins, width]
    present: Bools  # [proteins]
    model: str  # what `embed` needs to make more of them; "" for vectors from elsewhere


@dataclass(frozen=True, eq=False)
class Network:
    """Each protein's edges, strongest first and then by row, so that any top k is a prefix.

    There are no self loops. An edge is listed from both ends, unless the cap on a protein's
    edges cut it from one, or it leads from a new protein to a reference protein.
    """

    offsets: Ints  # [proteins + 1]
    neighbours: Ints  # [edges] int32 rows
    weights: Floats  # [edges] float32 in (0, 1]
    present: Bools  # [proteins], the nodes
    channel_names: Strings  # [channels], none if the files had no STRING channels
    channels: Ints  # [edges, channels] uint16, STRING's scores up to 1000

    def matrix(self) -> sparse.csr_array:
        """[proteins, proteins] weights, as a copy: SciPy reorders rows in place."""
        size = len(self.present)
        parts = (self.weights, self.neighbours, self.offsets)
        return sparse.csr_array(parts, shape=(size, size), copy=True)


@dataclass(frozen=True, eq=False)
class Hits:
    """Each query's homologues among the reference proteins with E <= 1e-3, best first.

    A pair stands once, and no protein is its own hit.
    """

    offsets: Ints  # [queries + 1]
    targets: Ints  # [hits] int32 rows
    bits: Floats  # [hits] float32
    identity: Floats  # [hits] float32, per cent

    @property
    def present(self) -> Bools:
        return np.diff(self.offsets) > 0

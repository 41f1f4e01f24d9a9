"""The kinds of evidence about proteins. Each has one row for every protein of a `Proteins`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints, Strings, offsets_of, spans

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
UNKNOWN_RESIDUE = "X"
DEFAULT_EMBEDDING_MODEL = "facebook/esm2_t6_8M_UR50D"


class Evidence(ABC):
    """One kind of evidence. `present` marks the proteins that have any of it."""

    @abstractmethod
    def take(self, rows: Ints) -> Self:
        """The evidence of `rows`, in their order. Row -1 stands for a protein that has none."""

    @abstractmethod
    def concat(self, *others: Self) -> Self:
        """These proteins followed by those of `others`."""

    def empty(self, count: int) -> Self:
        """The same kind and vocabulary, for `count` proteins that have nothing."""
        return self.take(np.full(count, -1))


def _taken(values: np.ndarray, rows: Ints) -> np.ndarray:
    """`values[rows]`, with zeros for row -1."""
    taken = np.zeros((len(rows), *values.shape[1:]), values.dtype)
    taken[rows >= 0] = values[rows[rows >= 0]]
    return taken


@dataclass(frozen=True, eq=False)
class RaggedEvidence(Evidence):
    """A list of entries for each protein: row r has entries `offsets[r]` to `offsets[r + 1]`."""

    offsets: Ints  # [proteins + 1]

    BY_ENTRY: ClassVar[tuple[str, ...]]  # the fields that have a value for each entry
    BY_PROTEIN: ClassVar[tuple[str, ...]] = ()

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Ints:
        """[entries] the row of each."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    def take(self, rows: Ints, most: int | None = None) -> Self:
        """With `most`, only the first so many entries of each row."""
        lengths = _taken(self.lengths if most is None else self.lengths.clip(max=most), rows)
        entries = spans(self.offsets[rows], lengths)
        parts: dict[str, Any] = {name: getattr(self, name)[entries] for name in self.BY_ENTRY}
        parts |= {name: _taken(getattr(self, name), rows) for name in self.BY_PROTEIN}
        return replace(self, offsets=offsets_of(lengths), **parts)

    def concat(self, *others: Self) -> Self:
        parts: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in (self, *others)])
            for name in ("lengths", *self.BY_ENTRY, *self.BY_PROTEIN)
        }
        return replace(self, offsets=offsets_of(parts.pop("lengths")), **parts)

    def where(self, keep: Bools) -> Self:
        """The same proteins, with only the entries marked in `keep`."""
        parts: dict[str, Any] = {name: getattr(self, name)[keep] for name in self.BY_ENTRY}
        return replace(self, offsets=offsets_of(keep.view(np.int8))[self.offsets], **parts)


@dataclass(frozen=True, eq=False)
class Sequences(RaggedEvidence):
    """Upper-case ASCII residues, end to end: the 20 amino acids and X. Empty means missing."""

    letters: Ints  # [residues] uint8

    BY_ENTRY = ("letters",)

    @classmethod
    def of(cls, sequences: list[bytes]) -> Self:
        lengths = np.fromiter(map(len, sequences), np.int64)
        return cls(offsets_of(lengths), np.frombuffer(b"".join(sequences), np.uint8))

    def __getitem__(self, row: int | np.integer) -> bytes:
        return self.letters[self.offsets[row] : self.offsets[row + 1]].tobytes()

    @property
    def present(self) -> Bools:
        return self.lengths > 0

    def take(self, rows: Ints, most: int | None = None) -> Self:
        # Slicing avoids an index array, which would take eight bytes for every residue.
        return self.of([self[row][:most] if row >= 0 else b"" for row in rows.tolist()])


@dataclass(frozen=True, eq=False)
class Signatures(Evidence):
    """Domains and families, from InterPro or its member databases."""

    names: Strings  # [signatures]
    matrix: sparse.csr_array  # [proteins, signatures] bool

    @property
    def offsets(self) -> Ints:
        return self.matrix.indptr

    @property
    def present(self) -> Bools:
        return np.diff(self.offsets) > 0

    def take(self, rows: Ints) -> Self:
        blank = sparse.csr_array((1, len(self.names)), dtype=bool)
        return replace(self, matrix=sparse.vstack([self.matrix, blank], format="csr")[rows])

    def concat(self, *others: Self) -> Self:
        matrices = [part.matrix for part in (self, *others)]
        return replace(self, matrix=sparse.vstack(matrices, format="csr"))

    def where(self, keep: Bools) -> Self:
        """The same proteins, with only the entries of `matrix` that are marked in `keep`."""
        parts = keep[keep], self.matrix.indices[keep], offsets_of(keep.view(np.int8))[self.offsets]
        return replace(self, matrix=sparse.csr_array(parts, shape=self.matrix.shape))


@dataclass(frozen=True, eq=False)
class Embeddings(Evidence):
    """One vector a protein, zero where there is none."""

    vectors: Floats  # [proteins, width]
    present: Bools  # [proteins]
    model: str  # what `embed` needs to make more of them; "" for vectors from elsewhere

    def take(self, rows: Ints) -> Self:
        return replace(self, vectors=_taken(self.vectors, rows), present=_taken(self.present, rows))

    def concat(self, *others: Self) -> Self:
        vectors = np.concatenate([part.vectors for part in (self, *others)])
        present = np.concatenate([part.present for part in (self, *others)])
        return replace(self, vectors=vectors, present=present)


@dataclass(frozen=True, eq=False)
class Network(RaggedEvidence):
    """Each protein's edges, strongest first and then by row, so that any top k is a prefix.

    There are no self loops. An edge is listed from both ends, unless the cap on a protein's
    edges cut it from one, or it leads from a new protein to a reference protein.
    """

    neighbours: Ints  # [edges] int32 rows
    weights: Floats  # [edges] float32 in (0, 1]
    present: Bools  # [proteins], the nodes
    channel_names: Strings  # [channels], none if the files had no STRING channels
    channels: Ints  # [edges, channels] uint16, STRING's scores up to 1000

    BY_ENTRY = ("neighbours", "weights", "channels")
    BY_PROTEIN = ("present",)

    def matrix(self) -> sparse.csr_array:
        """[proteins, proteins] weights, as a copy: SciPy reorders rows in place."""
        size = len(self.present)
        parts = (self.weights, self.neighbours, self.offsets)
        return sparse.csr_array(parts, shape=(size, size), copy=True)

    def strongest(self, count: int, rows: Ints | None = None) -> Self:
        """The `count` strongest edges of `rows`, or of every protein, without channel scores."""
        plain = replace(self, channel_names=self.channel_names[:0], channels=self.channels[:, :0])
        return plain.take(np.arange(len(self.present)) if rows is None else rows, count)


@dataclass(frozen=True, eq=False)
class Hits(RaggedEvidence):
    """Each protein's homologues among the reference proteins with E <= 1e-3, best first.

    A pair stands once, and no protein is its own hit.
    """

    targets: Ints  # [hits] int32 rows
    bits: Floats  # [hits] float32
    identity: Floats  # [hits] float32, per cent
    log_evalues: Floats  # [hits] float32, base 10; NaN where unknown
    query_spans: Ints  # [hits] int32 residues of the query in the alignment; 0 where unknown
    target_spans: Ints  # [hits] the same of the target
    searched: Bools  # [proteins] false where nobody has looked yet, so that no hit means nothing

    BY_ENTRY = ("targets", "bits", "identity", "log_evalues", "query_spans", "target_spans")
    BY_PROTEIN = ("searched",)

    @classmethod
    def of(cls, offsets: Ints, targets: Ints, bits: Floats, identity: Floats) -> Self:
        """A finished search that recorded no E-values and no alignment lengths."""
        unknown, none = np.full(len(bits), np.nan, np.float32), np.zeros(len(bits), np.int32)
        searched = np.ones(len(offsets) - 1, bool)
        return cls(offsets, targets, bits, identity, unknown, none, none, searched)

    @classmethod
    def unsearched(cls, count: int) -> Self:
        no_values = np.zeros(0, np.float32)
        return cls.of(np.zeros(1, np.int64), np.zeros(0, np.int32), no_values, no_values).empty(
            count
        )

    @property
    def present(self) -> Bools:
        return self.lengths > 0

    def best(self, among: Bools) -> Ints:
        """[proteins] the row of the best hit among the marked proteins, or -1."""
        hits = self.where(among[self.targets])
        return np.where(hits.present, np.append(hits.targets, np.int64(-1))[hits.offsets[:-1]], -1)

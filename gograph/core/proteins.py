"""Proteins and what is known about them, labels apart."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from gograph.core.arrays import Ints, Strings
from gograph.core.errors import GographError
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
    hits: Hits | None = None
    copy_of: Ints | None = None  # [proteins] see `origin`; None unless some row is a copy

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def index(self) -> dict[str, int]:
        """The row for each id and alias. A new protein wins over a reference one of its name."""
        return self.aliases | {name: row for row, name in enumerate(self.ids)}

    def find(self, names: Iterable[str]) -> Ints:
        """Rows, with -1 for an unknown name."""
        return np.fromiter((self.index.get(name, -1) for name in names), np.int32)

    @cached_property
    def origin(self) -> Ints:
        """[proteins] the reference row that each row is, or is a copy of; -1 for a new protein.

        A method that passes labels on must not pass those of a row's origin to it.
        """
        if self.copy_of is not None:
            return self.copy_of
        rows = np.arange(len(self))
        return np.where(rows < self.reference, rows, -1)

    @property
    def evidence(self) -> dict[str, Any]:
        """The kinds that the table has, by name."""
        return {kind: found for kind in EVIDENCE if (found := getattr(self, kind))}

    def without(self, *kinds: str) -> "Proteins":
        dropped: dict[str, Any] = dict.fromkeys(kinds)
        return replace(self, **dropped)

    def take(self, rows: Ints) -> "Proteins":
        """Copies of `rows`, to `append`. Their edges and hits still lead to this table's rows."""
        evidence = {kind: each.take(rows) for kind, each in self.evidence.items()}
        return Proteins(self.ids[rows], self.taxa[rows], 0, copy_of=self.origin[rows], **evidence)

    def append(self, other: "Proteins") -> "Proteins":
        """These proteins followed by `other`'s. Evidence that one side lacks is empty there."""
        ours, theirs = self.evidence, other.evidence
        evidence = {
            kind: (ours.get(kind) or some.empty(len(self))).concat(
                theirs.get(kind) or some.empty(len(other))
            )
            for kind, some in (theirs | ours).items()
        }
        return replace(
            self,
            ids=np.concatenate([self.ids, other.ids]),
            taxa=np.concatenate([self.taxa, other.taxa]),
            copy_of=np.concatenate([self.origin, other.origin]),
            **evidence,
        )

    def hits_of(self, rows: Ints) -> Hits:
        """The hits of `rows`, which a workflow has searched for before it calls a method."""
        hits = self.hits.take(rows) if self.hits else Hits.unsearched(len(rows))
        if not hits.searched.all():
            raise GographError(
                f"{self.ids[rows[hits.searched.argmin()]]} has not been searched for homologues; "
                "give --hits, or have the method list the protein in `hit_rows`"
            )
        return hits

    def best_hit_rows(self, rows: Ints, kind: str) -> Ints:
        """Each row itself if it has a kind of evidence, or else its best hit that has, or -1."""
        present, found = getattr(self, kind).present, rows.copy()
        lacking = ~present[rows]
        found[lacking] = self.hits_of(rows[lacking]).best(present)
        return found

"""The Gene Ontology as a DAG over term indices."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints, Strings
from gograph.core.errors import GographError, unknown

ASPECTS = ("mf", "bp", "cc")


def parse_aspects(aspects: str | Iterable[str]) -> list[str]:
    """Aspects given as "mf,bp" or as a list, checked and put in the standard order."""
    names = aspects.split(",") if isinstance(aspects, str) else aspects
    wanted = {name.strip().lower() for name in names}
    if unknown_names := sorted(wanted.difference(ASPECTS)):
        raise unknown("aspect", unknown_names[0], ASPECTS)
    return [aspect for aspect in ASPECTS if aspect in wanted]


@dataclass(frozen=True, eq=False)
class Ontology:
    """The live terms. Everywhere else a term is its index here."""

    ids: Strings  # [terms]
    names: Strings  # [terms]
    aspects: Ints  # [terms], indices into ASPECTS
    parents: sparse.csr_array  # [terms, terms] bool: is_a and part_of within one aspect
    alt_ids: dict[str, str]  # secondary id -> live id
    obsolete: dict[str, str]  # obsolete id -> the live id that replaces it, or ""
    slim: Bools  # [terms], the generic GO slim; all false if the file does not mark it
    release: str
    subsets: dict[str, list[str]] = field(default_factory=dict)  # e.g. goslim_plant -> live ids
    ec_numbers: dict[str, list[str]] = field(default_factory=dict)  # live id -> e.g. 2.7.1.1

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def index(self) -> dict[str, int]:
        """The term for each live id, secondary id and replaced obsolete id."""
        live = {term: i for i, term in enumerate(self.ids)}
        renamed = self.obsolete | self.alt_ids
        return {old: live[new] for old, new in renamed.items() if new} | live

    def find(self, ids: Iterable[str]) -> Ints:
        """Term indices, with -1 for an id that is unknown or obsolete with no replacement."""
        return np.fromiter((self.index.get(term, -1) for term in ids), np.int32)

    @cached_property
    def roots(self) -> Bools:
        return np.diff(self.parents.indptr) == 0

    def terms_of(self, aspect: str) -> Ints:
        """An aspect's terms, its root included."""
        return np.flatnonzero(self.aspects == ASPECTS.index(aspect))

    @cached_property
    def depth(self) -> Ints:
        """The longest path from a root to each term, so a child is deeper than all its parents."""
        depth = np.full(len(self), -1, np.int32)
        level = 0
        while (unplaced := depth < 0).any():
            ready = unplaced & ~(self.parents @ unplaced)
            if not ready.any():
                term = self.ids[self._on_cycle()]
                raise GographError(f"the ontology has a cycle through {term}; download it again")
            depth[ready] = level
            level += 1
        return depth

    def _on_cycle(self) -> int:
        _, component = sparse.csgraph.connected_components(self.parents, connection="strong")
        return int(np.argmax((np.bincount(component)[component] > 1) | self.parents.diagonal()))

    @cached_property
    def ancestors(self) -> sparse.csr_array:
        """[terms, terms] bool: each term's ancestors, itself among them."""
        closure = self.parents + sparse.eye_array(len(self), dtype=bool, format="csr")
        while (wider := closure @ closure).nnz > closure.nnz:
            closure = wider
        return closure.sorted_indices()

    def information_content(self, terms: Ints) -> Floats:
        """[terms] 1 - log|desc(t)| / log|terms|; desc(t) is t and its descendants in `terms`."""
        descendants = self.ancestors[terms][:, terms].sum(axis=0)
        return 1 - np.log(descendants) / np.log(max(len(terms), 2))

    def propagate(self, labels: sparse.csr_array, *, roots: bool = False) -> sparse.csr_array:
        """[proteins, terms] labels with all their ancestors; the roots only if asked for."""
        closed = labels.astype(bool) @ self.ancestors
        if not roots:
            closed.data &= ~self.roots[closed.indices]
            closed.eliminate_zeros()
        return closed.sorted_indices()

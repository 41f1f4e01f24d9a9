"""The GO terms that are impossible for an organism.

GO asserts some constraints, but leaves out all that it infers from anatomy ontologies, such as that
a plant has no nervous system. `scripts/build_constraints.py` makes four tables:

- asserted: GO's `only_in_taxon` and `never_in_taxon`.
- named: terms whose names say whose they are, such as those with "neuron" or "mitochondrial".
- learnt: terms that CAFA3's training labels show to be absent from a clade.
- seen: terms that those labels show in a clade. A learnt constraint never reaches one, as it
  otherwise could in a release of GO that gives the term other parents.
"""

import gzip
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Ints
from gograph.core.ontology import Ontology
from gograph.core.task import Labels
from gograph.taxonomy.clades import CladeCounts, clade_of
from gograph.taxonomy.tree import CELLULAR, DATA, common_ancestor, lineage

ONLY, NEVER, SEEN = "only_in_taxon", "never_in_taxon", "present_in_taxon"
OVERRULING = 3  # labelled proteins of a clade that lift a learnt constraint on it


class Restriction(NamedTuple):
    relation: str  # ONLY, NEVER or SEEN
    taxa: tuple[int, ...]  # several for a union, such as bacteria or archaea

    def applies(self, taxon: int) -> bool:
        """Whether it says anything about an organism, or about every organism of a clade."""
        inside = any(member in lineage(taxon) for member in self.taxa)
        if self.relation != ONLY:
            return inside
        return not inside and not any(lineage(taxon)[-1] in lineage(m) for m in self.taxa)


Constraints = dict[Restriction, list[str]]  # the GO ids under each


@cache
def shipped_tables() -> dict[str, Constraints]:
    tables: dict[str, Constraints] = {}
    for name in ("asserted", "named", "learnt", "seen"):
        lines = gzip.decompress((DATA / f"{name}.tsv.gz").read_bytes()).decode().splitlines()
        terms = defaultdict(list)
        for term, relation, taxa in (line.split("\t") for line in lines[1:]):
            terms[relation, taxa].append(term)
        tables[name] = {
            Restriction(relation, tuple(map(int, taxa.split(",")))): ids
            for (relation, taxa), ids in terms.items()
        }
    return tables


def _listed(constraints: Constraints, ontology: Ontology, taxon: int) -> Bools:
    ids = {term for rule, terms in constraints.items() if rule.applies(taxon) for term in terms}
    # Only a term's own id counts: a term that others were merged into may be wider than they were.
    return np.fromiter((term in ids for term in ontology.ids), bool) & ~ontology.roots


def excluded(constraints: Constraints, ontology: Ontology, taxon: int) -> Bools:
    """[terms] those that some constraints rule out for a taxon, with their descendants."""
    return ontology.ancestors @ _listed(constraints, ontology, taxon)


class TaxonConstraints:
    """The impossible terms of one ontology, for any taxon.

    Args:
        ontology: The terms.
        training: A model's training labels, one for each aspect. They add constraints for the
            clade that they sample, and lift learnt ones that they contradict.
        taxa: The taxon of each protein that those labels' rows refer to.
        tables: Other tables than the shipped ones, to check on held-out labels.

    Example:
        >>> TaxonConstraints(ontology).impossible(3702)[ontology.index["GO:0007399"]]
        True
    """

    def __init__(
        self,
        ontology: Ontology,
        training: Iterable[Labels] = (),
        taxa: Ints | None = None,
        tables: dict[str, Constraints] | None = None,
    ) -> None:
        self.ontology, self._tables = ontology, tables or shipped_tables()
        self._training = [(each.matrix, taxa[each.rows]) for each in training if taxa is not None]
        self._evidence = cache(self._from_training)
        self._masks: dict[object, Bools] = {}
        self.impossible = cache(self._impossible)

    def _impossible(self, taxon: int) -> Bools:
        """[terms] those ruled out for an organism, or for all of a clade.

        Nothing is ruled out for an unknown taxon, nor for a virus, which acts in its host.
        """
        if CELLULAR not in lineage(taxon):
            return self._masks.setdefault(None, np.zeros(len(self.ontology), bool))
        ontology, tables, clade = self.ontology, self._tables, clade_of(taxon)
        present, absent = self._evidence(clade)
        sampled = tuple(within for within in absent if within in lineage(taxon))
        # Related organisms fall under the same rules, and so share one array.
        key = clade, sampled, tuple(rule.applies(taxon) for t in tables.values() for rule in t)
        if key not in self._masks:
            fixed = excluded(tables["asserted"], ontology, taxon)
            fixed |= excluded(tables["named"], ontology, taxon)
            present = (present | _listed(tables["seen"], ontology, taxon)) & ~fixed
            ruled_out = excluded(tables["learnt"], ontology, taxon)
            for within in sampled:
                ruled_out |= absent[within]
            ruled_out &= ~(present @ ontology.ancestors)
            self._masks[key] = fixed | ontology.ancestors @ ruled_out
        return self._masks[key]

    def _from_training(self, clade: int) -> tuple[Bools, dict[int, Bools]]:
        """The terms that occur in a clade, and those that are absent, by the part of it sampled.

        Labels of one yeast say nothing about moulds, so absence holds only within the smallest
        clade that has all the sampled organisms.
        """
        present = np.zeros(len(self.ontology), bool)
        absent: dict[int, Bools] = {}
        for matrix, taxa in self._training if clade != CELLULAR else ():
            counts = CladeCounts.of(matrix, taxa)
            present |= counts.occurs(clade, OVERRULING)
            within = common_ancestor(t for t in np.unique(taxa).tolist() if clade_of(t) == clade)
            absent[within] = counts.absent_from(clade) | absent.get(within, False)
        return present, absent

    def masks(self, taxa: Ints) -> tuple[Bools, Ints]:
        """The distinct [masks, terms] results of `impossible` for some taxa, and each one's."""
        distinct, which = np.unique(taxa, return_inverse=True)
        found = [self.impossible(taxon) for taxon in distinct.tolist()]
        _, first, shared = np.unique(list(map(id, found)), return_index=True, return_inverse=True)
        masks = np.array([found[at] for at in first], bool).reshape(-1, len(self.ontology))
        return masks, shared[which]

    def ruled_out(self, labels: sparse.csr_array, taxa: Ints) -> sparse.csr_array:
        """Those of some [proteins, terms] labels that are impossible for their protein's taxon.

        `ruled_out(truth, taxa).nnz / truth.nnz` is the share of true labels that is lost.
        """
        (rows, terms), (masks, which) = labels.nonzero(), self.masks(taxa)
        lost = masks[which[rows], terms]
        return sparse.csr_array((lost[lost], (rows[lost], terms[lost])), shape=labels.shape)

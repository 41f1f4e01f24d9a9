"""Which proteins are scored in an aspect, on which terms, and in which group of knowledge."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Floats, Ints
from gograph.core.errors import GographError
from gograph.core.ontology import Ontology
from gograph.core.progress import say
from gograph.metrics.protocols import Protocol
from gograph.metrics.truth import Truth

KNOWLEDGE = ("no_knowledge", "limited_knowledge", "partial_knowledge")


def knowledge_group(subset: str) -> str | None:
    """The group that `--subset` names, in full or as "limited" or "partial"; else None."""
    name = f"{subset}_knowledge" if subset in ("limited", "partial") else subset
    return name if name in KNOWLEDGE else None


def has_any(labels: sparse.csr_array, terms: Ints) -> Bools:
    """[proteins] whether each has one of the terms."""
    marked = np.zeros(labels.shape[1], bool)
    marked[terms] = True
    return labels @ marked


@dataclass(frozen=True, eq=False)
class AspectTargets:
    """The proteins that are scored in one aspect."""

    rows: Ints  # ascending, among the benchmark's proteins
    truth: Truth
    knowledge: Ints | None  # [targets] indices into KNOWLEDGE; None if nothing says what was known

    def where(self, keep: Bools) -> "AspectTargets":
        knowledge = None if self.knowledge is None else self.knowledge[keep]
        return AspectTargets(self.rows[keep], self.truth.take(np.flatnonzero(keep)), knowledge)

    @property
    def gaining(self) -> Bools:
        """[targets] those with a true term that counts and was not known."""
        return np.diff(self.truth.new.indptr) > 0

    def with_knowledge(self, group: str) -> Bools:
        assert self.knowledge is not None
        return self.knowledge == KNOWLEDGE.index(group)

    @property
    def groups(self) -> list[str]:
        """The groups of knowledge that have something to be found."""
        if self.knowledge is None:
            return []
        return [KNOWLEDGE[index] for index in np.unique(self.knowledge[self.gaining])]


@dataclass(frozen=True, eq=False)
class Rules:
    """A protocol, with the terms and weights that files give it."""

    ontology: Ontology
    protocol: Protocol
    interest: Bools  # [ontology terms] the terms of interest; all, unless a file lists them
    accretion: Floats | None  # [ontology terms]

    def terms(self, aspect: str) -> Ints:
        terms = self.protocol.terms(self.ontology, aspect)
        return terms[self.interest[terms]]

    def targets(
        self,
        aspect: str,
        rows: Ints,
        labels: sparse.csr_array,
        terms: Ints,
        known: sparse.csr_array | None,
        training: sparse.csr_array | None,
        annotated: Bools | None = None,
    ) -> AspectTargets:
        """Those of `rows` that the protocol scores in the aspect.

        Args:
            aspect: The aspect.
            rows: The candidates.
            labels: [rows, ontology terms] their true terms, propagated, with the roots.
            terms: The terms that count.
            known: [rows, ontology terms] their earlier terms, likewise, in any aspect.
            training: [any proteins, ontology terms] propagated labels. They give the groups of
                M-AUPR.
            annotated: [rows] those that had labels before, though `known` may not hold them.
        """
        ontology, protocol, own = self.ontology, self.protocol, self.ontology.terms_of(aspect)
        accretion, counts = self.accretion, None
        if training is not None:
            counts = np.bincount(training.indices, minlength=len(ontology))
        if accretion is not None:
            accretion = accretion * self.interest
        admitting = own if protocol.root_only else terms
        if accretion is not None and not protocol.all_proteins and protocol.propagation != "none":
            # CAFA-evaluator-PK's weighted metrics count a root that has a weight.
            admitting = np.union1d(terms, own[ontology.roots[own] & (accretion[own] > 0)])
        knowledge = None
        if known is not None:
            before = has_any(known, np.flatnonzero(~ontology.roots))
            before |= False if annotated is None else annotated
            knowledge = before.astype(int) + has_any(known, own[~ontology.roots[own]])
        truth = Truth.on(ontology, labels, terms, accretion, known, counts)
        return AspectTargets(rows, truth, knowledge).where(has_any(labels, admitting))


def chosen_aspects(
    targets: dict[str, AspectTargets], explicit: bool, complaint: Callable[[str], str]
) -> dict[str, AspectTargets]:
    """The aspects that have something to score. An aspect that was asked for by name must.

    `complaint` makes the error's message from the names of the empty aspects.
    """
    filled = {aspect: each for aspect, each in targets.items() if each.gaining.any()}
    if not filled or (explicit and len(filled) < len(targets)):
        raise GographError(complaint(", ".join(name for name in targets if name not in filled)))
    for aspect, each in filled.items():
        if each.knowledge is not None:
            idle = np.count_nonzero((np.diff(each.truth.labels.indptr) > 0) & ~each.gaining)
            if idle:
                say(
                    f"{aspect}: {idle:,} proteins have no true term that was not known. As in "
                    "CAFA-evaluator-PK, their other predictions count as wrong"
                )
    return filled

"""The kinds of evidence that `best` and `profile` can use, and the routes that they name."""

from itertools import compress, product

import numpy as np

from gograph.core.arrays import Bools, Ints, Strings, strings
from gograph.core.errors import GographError, unknown
from gograph.core.proteins import Proteins

# "labels" are the training labels of the other aspects: the protein's own, and its homologues'.
KINDS = ("network", "signatures", "hits", "embeddings", "taxon", "labels")
CONTEXT = frozenset({"taxon", "labels"})  # these refine a score, but are too little to make one


def check_kinds(evidence: tuple[str, ...]) -> None:
    if unknown_kinds := [kind for kind in evidence if kind not in KINDS]:
        raise unknown("evidence", unknown_kinds[0], KINDS)
    if set(evidence) <= CONTEXT:
        raise GographError("a taxon and labels alone say too little; name other `evidence` too")


def routes_by_evidence(proteins: Proteins, rows: Ints, evidence: tuple[str, ...]) -> Strings:
    """The kinds that each protein has, as in "signatures + hits"; "" if it has none."""

    def present(kind: str) -> Bools:
        if kind == "hits":
            return proteins.hits_of(rows).present
        return getattr(proteins, kind).present[rows]

    kinds = [kind for kind in dict.fromkeys(evidence) if kind not in CONTEXT]
    choices = product((False, True), repeat=len(kinds))
    names = strings(" + ".join(compress(kinds, choice)) for choice in choices)
    return names[np.ravel_multi_index([present(kind) for kind in kinds], (2,) * len(kinds))]

"""For methods whose `evidence` setting names the kinds of evidence to use."""

from itertools import compress, product

import numpy as np

from gograph.core.arrays import Bools, Ints, Strings, strings
from gograph.core.errors import GographError, unknown
from gograph.core.proteins import Proteins


def check_kinds(evidence: tuple[str, ...], known: tuple[str, ...]) -> None:
    if strange := [kind for kind in evidence if kind not in known]:
        raise unknown("evidence", strange[0], known)
    if set(evidence) <= {"taxon"}:
        raise GographError("a taxon alone says too little; name other `evidence` too")


def routes_by_evidence(proteins: Proteins, rows: Ints, evidence: tuple[str, ...]) -> Strings:
    """The kinds that each protein has, as in "signatures + hits"; "" if it has at most a taxon."""

    def present(kind: str) -> Bools:
        if kind == "hits":
            return proteins.hits_of(rows).present
        return getattr(proteins, kind).present[rows]

    kinds = [kind for kind in dict.fromkeys(evidence) if kind != "taxon"]
    choices = product((False, True), repeat=len(kinds))
    names = strings(" + ".join(compress(kinds, choice)) for choice in choices)
    return names[np.ravel_multi_index([present(kind) for kind in kinds], (2,) * len(kinds))]

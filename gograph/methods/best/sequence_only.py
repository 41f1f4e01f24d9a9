"""Proteins that come as bare sequences: making some to train on, and filling their gaps."""

from dataclasses import replace

import numpy as np

from gograph.core.arrays import Ints
from gograph.core.proteins import Proteins


def with_sequence_only_copies(proteins: Proteins, rows: Ints, hits: bool) -> tuple[Proteins, Ints]:
    """The proteins followed by a copy of each of `rows`, and the rows of the copies.

    A copy is what a FASTA file from an unknown species gives: a sequence, its vector and, if
    `hits`, its homologues. A new species has no paralogues among the reference proteins, so a
    copy's hits within its own species are dropped, unless that is the only one.
    """
    found = proteins.hits_of(rows) if hits else None
    if found and len(np.setdiff1d(proteins.taxa, [0])) > 1:
        own = proteins.taxa[rows[found.owners]]
        found = found.where((proteins.taxa[found.targets] != own) | (own == 0))
    copies = proteins.without("network", "signatures", "hits").take(rows)
    copies = replace(copies, taxa=np.zeros_like(copies.taxa), hits=found)
    return proteins.append(copies), len(proteins) + np.arange(len(rows))


def impute_from_best_hit(proteins: Proteins, rows: Ints) -> Proteins:
    """New proteins among `rows` that lack signatures or edges take those of their best hit.

    Reference proteins stay as they are: they vote, so what they have decides others' scores.
    """
    new, imputed = rows[rows >= proteins.reference], {}
    for kind in ("signatures", "network") if len(new) else ():
        if evidence := getattr(proteins, kind):
            sources = np.arange(len(proteins))
            sources[new] = proteins.best_hit_rows(new, kind)
            imputed[kind] = evidence.take(sources)
    return replace(proteins, **imputed)

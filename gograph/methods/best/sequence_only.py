"""Proteins that come as bare sequences: making some to practise on, and filling their gaps."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from gograph.core.arrays import Bools, Ints, offsets_of, spans
from gograph.core.evidence import Sequences
from gograph.core.proteins import Proteins
from gograph.data import hit_table
from gograph.homology.search import best_hits, hits_for
from gograph.methods.deepgraphgo import graph as topk


def with_sequence_only_copies(proteins: Proteins, rows: Ints, hits: bool) -> tuple[Proteins, Ints]:
    """The proteins followed by a copy of each of `rows`, and the rows of the copies.

    A copy is what a FASTA file from an unknown species gives: a sequence, its vector and, if
    `hits`, its homologues. A new species has no paralogues among the reference proteins, so a
    copy's hits within its own species are dropped, unless that is the only one. The proteins
    before the copies are left with no hits.
    """
    size, count = len(proteins), len(rows)
    sources, more = np.concatenate([np.arange(size), rows]), (0, count)
    found = hits_for(proteins, rows) if hits else hit_table.no_hits(count)
    if len(np.setdiff1d(proteins.taxa, [0])) > 1:
        own = proteins.taxa[rows[hit_table.owners(found)]]
        found = hit_table.where(found, (proteins.taxa[found.targets] != own) | (own == 0))
    evidence: dict[str, Any] = {"hits": hit_table.stacked([hit_table.no_hits(size), found])}
    if sequences := proteins.sequences:
        copied = sequences.letters[spans(sequences.offsets[rows], sequences.lengths[rows])]
        letters = np.concatenate([sequences.letters, copied])
        evidence["sequences"] = Sequences(offsets_of(sequences.lengths[sources]), letters)
    if embeddings := proteins.embeddings:
        vectors, present = embeddings.vectors[sources], embeddings.present[sources]
        evidence["embeddings"] = replace(embeddings, vectors=vectors, present=present)
    if signatures := proteins.signatures:
        blank = sparse.csr_array((count, len(signatures.names)), dtype=bool)
        matrix = sparse.vstack([signatures.matrix, blank], format="csr")
        evidence["signatures"] = replace(signatures, matrix=matrix)
    if network := proteins.network:
        offsets, present = np.pad(network.offsets, more, "edge"), np.pad(network.present, more)
        evidence["network"] = replace(network, offsets=offsets, present=present)
    taxa = np.pad(proteins.taxa, more)
    extended = replace(proteins, ids=proteins.ids[sources], taxa=taxa, **evidence)
    return extended, np.arange(size, size + count)


def impute_from_best_hit(proteins: Proteins, rows: Ints) -> Proteins:
    """New proteins among `rows` that lack signatures or edges take those of their best hit.

    Reference proteins stay as they are: they vote, so what they have decides others' scores.
    """

    def lenders(present: Bools) -> Ints:
        sources, lacking = np.arange(len(proteins)), rows[rows >= proteins.reference]
        lacking = lacking[~present[lacking]]
        found = best_hits(proteins, lacking, present)
        sources[lacking[found >= 0]] = found[found >= 0]
        return sources

    if not (rows >= proteins.reference).any():
        return proteins
    signatures, network = proteins.signatures, proteins.network
    if signatures:
        signatures = replace(signatures, matrix=signatures.matrix[lenders(signatures.present)])
    if network:
        sources = lenders(network.present)
        network = topk.strongest(network, len(proteins), sources)
        network = replace(network, present=network.present[sources])
    return replace(proteins, signatures=signatures, network=network)

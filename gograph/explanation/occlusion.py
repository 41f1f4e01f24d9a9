"""A protein's evidence as separate clues, and copies of the protein that each lack one.

The copies are appended as new proteins, so any method scores them all in one call, and none
needs code of its own to be explained.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from gograph.core.arrays import Ints, offsets_of, strings
from gograph.core.evidence import Hits, Sequences
from gograph.core.proteins import Proteins
from gograph.data import hit_table
from gograph.explanation.result import Clue
from gograph.homology.search import hits_for

MOST_OF_A_KIND = 100  # edges and hits are tried from the strongest down
WINDOWS, SHORTEST_WINDOW = 40, 16
INTACT = Clue("", 0, 0, "")


def holding_hits(proteins: Proteins, row: int) -> Proteins:
    """With the protein's hits as if given, so that its copies have them and are not searched."""
    given = proteins.hits or hit_table.no_hits(0)
    count = len(given.offsets) - 1
    table = hit_table.stacked([given, hit_table.no_hits(1), hits_for(proteins, np.array([row]))])
    sources = np.arange(len(proteins)).clip(max=count)
    sources[row] = count + 1
    return replace(proteins, hits=hit_table.of_queries(table, sources))


def clues(
    proteins: Proteins, row: int, kinds: Collection[str], residues: int | None = None
) -> Iterator[Clue]:
    """The protein's evidence of some kinds; windows cover its first `residues`, or all."""
    signatures, network, hits = proteins.signatures, proteins.network, proteins.hits
    if "signatures" in kinds and signatures:
        for i, column in enumerate(signatures.matrix.indices[_own(signatures.matrix.indptr, row)]):
            yield Clue("signatures", i, i + 1, signatures.names[column])
    if "network" in kinds and network:
        for i, edge in enumerate(_own(network.offsets, row)[:MOST_OF_A_KIND]):
            other, detail = network.neighbours[edge], f"weight {network.weights[edge]:.3g}"
            yield Clue("network", i, i + 1, proteins.ids[other], detail, other)
    if "hits" in kinds and hits:
        for i, hit in enumerate(_own(hits.offsets, row)[:MOST_OF_A_KIND]):
            detail = f"{hits.bits[hit]:.0f} bits, {hits.identity[hit]:.0f}% identical"
            yield Clue("hits", i, i + 1, proteins.ids[hits.targets[hit]], detail, hits.targets[hit])
    if "embeddings" in kinds and proteins.embeddings and proteins.embeddings.present[row]:
        yield Clue("embeddings", 0, 1, "the whole sequence")
    if "sequences" in kinds and proteins.sequences:
        read = proteins.sequences[row][:residues].decode()
        count = min(WINDOWS, max(len(read) // SHORTEST_WINDOW, 1))
        for start, stop in pairwise(np.unique(np.arange(count + 1) * len(read) // count)):
            shown = read[start:stop] if stop - start <= 32 else f"{read[start : start + 31]}…"
            yield Clue("sequences", start, stop, f"{start + 1}-{stop}", shown)


def wholes(singles: Sequence[Clue]) -> list[Clue]:
    """One clue for all of a kind, since its pieces cover for one another."""
    names = {"signatures": "all signatures", "network": "all neighbours", "hits": "all hits"}
    kinds = [clue.kind for clue in singles]
    return [
        Clue(kind, 0, np.iinfo(np.int32).max, name)
        for kind, name in names.items()
        if kinds.count(kind) > 1
    ]


def with_copies(proteins: Proteins, row: int, lacking: Sequence[Clue]) -> tuple[Proteins, Ints]:
    """The proteins followed by a copy of `row` for each clue, and the rows of the copies.

    A copy's edges lead to its neighbours but none leads back, as for any new protein.
    """
    sources = np.concatenate([np.arange(len(proteins)), np.full(len(lacking), row)])
    copies = np.arange(len(proteins), len(sources))

    def ragged(kind: str, offsets: Ints) -> tuple[Ints, Ints]:
        """The offsets of all rows, and where each of their entries comes from."""
        own = _own(offsets, row)
        kept = [np.delete(own, slice(c.start, c.stop)) if c.kind == kind else own for c in lacking]
        lengths = np.concatenate([np.diff(offsets), [len(entries) for entries in kept]])
        return offsets_of(lengths), np.concatenate([np.arange(offsets[-1]), *kept])

    evidence: dict[str, Any] = {}
    if signatures := proteins.signatures:
        matrix = signatures.matrix
        offsets, entries = ragged("signatures", matrix.indptr)
        parts = (matrix.data[entries], matrix.indices[entries], offsets)
        matrix = sparse.csr_array(parts, shape=(len(sources), matrix.shape[1]))
        evidence["signatures"] = replace(signatures, matrix=matrix)
    if network := proteins.network:
        offsets, entries = ragged("network", network.offsets)
        evidence["network"] = replace(
            network,
            offsets=offsets,
            neighbours=network.neighbours[entries],
            weights=network.weights[entries],
            channels=network.channels[entries],
            present=network.present[sources],
        )
    if (hits := proteins.hits) and len(hits.offsets) > len(proteins):
        offsets, entries = ragged("hits", hits.offsets)
        evidence["hits"] = Hits(
            offsets, hits.targets[entries], hits.bits[entries], hits.identity[entries]
        )
    if embeddings := proteins.embeddings:
        vectors, present = embeddings.vectors[sources], embeddings.present[sources]
        blank = copies[[clue.kind == "embeddings" for clue in lacking]]
        vectors[blank], present[blank] = 0, False
        evidence["embeddings"] = replace(embeddings, vectors=vectors, present=present)
    if sequences := proteins.sequences:
        added = Sequences.of([_shortened(sequences[row], clue) for clue in lacking])
        evidence["sequences"] = replace(
            sequences,
            offsets=offsets_of(np.concatenate([sequences.lengths, added.lengths])),
            letters=np.concatenate([sequences.letters, added.letters]),
        )
    ids = np.concatenate([proteins.ids, strings(f"copy {copy}" for copy in copies)])
    return replace(proteins, ids=ids, taxa=proteins.taxa[sources], **evidence), copies


def _own(offsets: Ints, row: int) -> Ints:
    return np.arange(offsets[row], offsets[row + 1])


def _shortened(sequence: bytes, clue: Clue) -> bytes:
    """A window is cut out, not masked: to a model, a run of X is a strong motif of its own."""
    return sequence[: clue.start] + sequence[clue.stop :] if clue.kind == "sequences" else sequence

"""A protein's evidence as separate clues, and copies of the protein that each lack one.

The copies are appended as new proteins, so any method scores them all in one call, and none
needs code of its own to be explained.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gograph.core.arrays import Ints, strings
from gograph.core.evidence import Hits
from gograph.core.proteins import Proteins
from gograph.explanation.result import Clue
from gograph.taxonomy import taxon_name

MOST_OF_A_KIND = 100  # edges and hits are tried from the strongest down
WINDOWS, SHORTEST_WINDOW = 40, 16
INTACT = Clue("", 0, 0, "")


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
            detail = _hit_detail(proteins, hits, row, hit)
            yield Clue("hits", i, i + 1, proteins.ids[hits.targets[hit]], detail, hits.targets[hit])
    if "embeddings" in kinds and proteins.embeddings and proteins.embeddings.present[row]:
        yield Clue("embeddings", 0, 1, "the whole sequence")
    if "sequences" in kinds and proteins.sequences:
        read = proteins.sequences[row][:residues].decode()
        count = min(WINDOWS, max(len(read) // SHORTEST_WINDOW, 1))
        for start, stop in pairwise(np.unique(np.arange(count + 1) * len(read) // count)):
            shown = read[start:stop] if stop - start <= 32 else f"{read[start : start + 31]}…"
            yield Clue("sequences", start, stop, f"{start + 1}-{stop}", shown)


def _hit_detail(proteins: Proteins, hits: Hits, row: int, hit: int) -> str:
    """Species, identity, coverage of the query, E-value and bits, as far as they are known."""
    taxon = int(proteins.taxa[hits.targets[hit]])
    parts = [taxon_name(taxon)] if taxon else []
    parts.append(f"{hits.identity[hit]:.0f}% identical")
    length = proteins.sequences.lengths[row] if proteins.sequences else 0
    if length and hits.query_spans[hit]:
        parts.append(f"{min(hits.query_spans[hit] / length, 1):.0%} coverage")
    if not np.isnan(hits.log_evalues[hit]):
        parts.append(f"E-value {10 ** float(hits.log_evalues[hit]):.2g}")
    return ", ".join([*parts, f"{hits.bits[hit]:.0f} bits"])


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
    copies = proteins.take(np.full(len(lacking), row))
    evidence = {}
    for kind, found in copies.evidence.items():
        gaps = {copy: clue for copy, clue in enumerate(lacking) if clue.kind == kind}
        if kind == "embeddings":
            evidence[kind] = found.take(np.array([-(c in gaps) for c in range(len(lacking))]))
            continue
        # A window of residues is cut out, not masked: to a model, a run of X is a motif too.
        keep = np.ones(found.offsets[-1], bool)
        for copy, clue in gaps.items():
            keep[_own(found.offsets, copy)[clue.start : clue.stop]] = False
        evidence[kind] = found.where(keep)
    ids = strings(f"copy {copy}" for copy in range(len(lacking)))
    extended = proteins.append(replace(copies, ids=ids, **evidence))
    return extended, np.arange(len(proteins), len(extended))


def _own(offsets: Ints, row: int) -> Ints:
    return np.arange(offsets[row], offsets[row + 1])

"""What must hold of stored arrays. Format 1 has no checksums, so this is how its damage shows.

Compiled code does not check indices, so one that is out of range would crash the process.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from gograph.core.arrays import Ints
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.proteins import Proteins
from gograph.core.task import Labels

Rules = Iterator[tuple[str, bool | np.bool_]]  # an array's name within its part, and if it is sound


def pattern_rules(offsets: Ints, columns: Ints, shape: tuple[int, int]) -> Rules:
    """Of a sparse matrix's arrays, before SciPy is given them."""
    yield from _ragged_rules("indptr", "indices", offsets, columns, shape)


def ontology_rules(ontology: Ontology) -> Rules:
    yield "aspects", _within(ontology.aspects, len(ASPECTS))
    edges = sparse.coo_array(ontology.parents)
    yield "aspects", len(ontology.aspects) == len(ontology)
    yield "aspects", (ontology.aspects[edges.row] == ontology.aspects[edges.col]).all()


def label_rules(labels: Labels, proteins: int) -> Rules:
    yield "rows", len(labels) == labels.matrix.shape[0] and _within(labels.rows, proteins)
    yield "rows", (np.diff(labels.rows) > 0).all()


def protein_rules(proteins: Proteins) -> Rules:
    count = len(proteins)
    yield "taxa", proteins.taxa.shape == (count,)
    if sequences := proteins.sequences:
        yield "sequences.offsets", _are_offsets(sequences.offsets, count, len(sequences.letters))
        yield "sequences.letters", sequences.letters.min(initial=ord("A")) >= ord("A")
        yield "sequences.letters", sequences.letters.max(initial=0) <= ord("Z")
    if embeddings := proteins.embeddings:
        vectors, present = embeddings.vectors, embeddings.present
        yield "embeddings.present", present.shape == (count,)
        yield "embeddings.vectors", len(vectors) == count and np.isfinite(vectors).all()
        yield "embeddings.present", not vectors[~present].any()
    if network := proteins.network:
        names = "network.offsets", "network.neighbours"
        yield from _ragged_rules(*names, network.offsets, network.neighbours, (count, count))
        yield "network.weights", network.weights.shape == network.neighbours.shape
        yield "network.weights", ((network.weights > 0) & (network.weights <= 1)).all()
        yield "network.present", network.present.shape == (count,)
        yield "network.present", network.present[network.lengths > 0].all()
    if hits := proteins.hits:
        names = "hits.offsets", "hits.targets"
        yield from _ragged_rules(*names, hits.offsets, hits.targets, (count, count))
        yield "hits.bits", hits.bits.shape == hits.targets.shape and (hits.bits > 0).all()
        yield "hits.identity", hits.identity.shape == hits.targets.shape


def _ragged_rules(
    offsets_name: str, columns_name: str, offsets: Ints, columns: Ints, shape: tuple[int, int]
) -> Rules:
    yield offsets_name, _are_offsets(offsets, shape[0], len(columns))
    yield columns_name, _within(columns, shape[1])
    # A row lists a column once, so equal neighbours, as in a run of zeros, must lie in two rows.
    repeats = np.flatnonzero(columns[1:] == columns[:-1]) + 1
    yield columns_name, np.isin(repeats, offsets).all()


def _are_offsets(offsets: Ints, rows: int, entries: int) -> bool:
    spans_all = offsets.shape == (rows + 1,) and offsets[0] == 0 and offsets[-1] == entries
    return bool(spans_all and (np.diff(offsets) >= 0).all())


def _within(indices: Ints, count: int) -> bool:
    return not indices.size or bool(indices.min() >= 0 and indices.max() < count)

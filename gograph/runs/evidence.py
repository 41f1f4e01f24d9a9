"""The one stage that computes evidence: homology search and embedding. Methods only read it."""

from dataclasses import replace

import numpy as np

from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.core.progress import say
from gograph.core.proteins import Proteins
from gograph.homology.search import require_search, search_hits, unsearched
from gograph.methods.base import Method
from gograph.methods.config import method_to_dict

_PREPARE_FLAGS = {"signatures": "--features", "embeddings": "--sequences or --embeddings"}


def check_needs(method: Method, proteins: Proteins) -> None:
    """Raise unless the proteins have, or can be given, all the evidence that the method needs."""
    for kind in sorted(method.needs):
        if kind == "hits":
            if len(unsearched(proteins, np.arange(len(proteins)))):
                require_search(proteins)
        elif not (getattr(proteins, kind) or (kind == "embeddings" and proteins.sequences)):
            raise GographError(
                f"{method_to_dict(method)['method']} needs {kind}, which this dataset lacks; "
                f"prepare it with {_PREPARE_FLAGS.get(kind, f'--{kind}')}, or change --config"
            )


def embed_reference(method: Method, proteins: Proteins) -> Proteins:
    """A dataset's proteins with vectors, if the method needs them and the dataset has none."""
    if "embeddings" not in method.needs or proteins.embeddings:
        return proteins
    from gograph.esm.embed import ensure_embeddings  # slow to import, and seldom needed

    return ensure_embeddings(proteins, np.arange(len(proteins)), method.language_model)


def complete_evidence(
    method: Method, proteins: Proteins, rows: Ints, reference: Proteins | None = None
) -> Proteins:
    """The proteins, with the hits and vectors that `method` needs in order to score `rows`.

    `reference` is the table that new proteins were appended to, if any were.
    """
    reference = reference or proteins
    to_embed = _rows_to_embed(proteins, rows)
    if len(to_embed):
        assert proteins.embeddings is not None
        from gograph.esm.embed import ensure_embeddings

        # Whose hits are needed can depend on who has a vector. Searching first, as if they all
        # had, finds out that DIAMOND is missing before the longer work.
        present = proteins.embeddings.present.copy()
        present[to_embed] = True
        expected = replace(proteins, embeddings=replace(proteins.embeddings, present=present))
        searched = search_hits(proteins, method.hit_rows(expected, rows), reference, method.needs)
        return ensure_embeddings(searched, to_embed)
    return search_hits(proteins, method.hit_rows(proteins, rows), reference, method.needs)


def _rows_to_embed(proteins: Proteins, rows: Ints) -> Ints:
    given, network = proteins.embeddings, proteins.network
    if given is None or proteins.sequences is None:
        return rows[:0]
    wanted = np.zeros(len(proteins), bool)
    wanted[rows] = True
    if network:
        # A new node's neighbours count towards its scores, so all new nodes need vectors. A
        # reference node stays as it was trained, because its neighbours' scores depend on it.
        new = np.arange(len(proteins)) >= proteins.reference
        wanted = np.where(network.present, new, wanted)
    wanted &= proteins.sequences.present & ~given.present
    if given.model or not wanted.any():
        return np.flatnonzero(wanted)
    if wanted[rows].all():
        raise GographError(
            "the model was trained on vectors that gograph did not make, so it cannot embed "
            "these proteins; give their vectors, from the same source, as --embeddings"
        )
    say(f"{wanted.sum():,} proteins have no vector in --embeddings")
    return rows[:0]

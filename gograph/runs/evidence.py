"""The one stage that computes evidence: homology search and embedding. Methods only read it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from gograph.calibration import decoys
from gograph.calibration.decoys import DecoyFilter
from gograph.core.arrays import Ints
from gograph.core.errors import GographError
from gograph.core.evidence import Hits, Sequences
from gograph.core.progress import say
from gograph.core.proteins import Proteins
from gograph.esm.hub import WeightsUnavailableError
from gograph.homology.diamond import INSTALL, is_installed, version
from gograph.homology.search import require_search, search_hits, unsearched
from gograph.methods.base import Method
from gograph.methods.config import method_to_dict

_PREPARE_FLAGS = {"signatures": "--features", "embeddings": "--sequences or --embeddings"}
WITHOUT_HITS = (
    "DIAMOND is not installed, so these scores come from embeddings alone. They are less accurate, "
    f"above all for specific terms, and name no donor proteins. To use homologues too: {INSTALL}"
)
WITHOUT_VECTORS = (
    "These scores come from homologues alone, and a protein with no hit gets none, because {}"
)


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
    reference, to_embed = reference or proteins, _rows_to_embed(proteins, rows)
    # Searching first finds out that DIAMOND is missing before the longer work of embedding.
    to_search = rows_to_search(method, proteins, rows)
    can_search = not len(to_search) or is_installed() or "hits" not in method.alternatives
    if can_search:
        proteins = search_hits(proteins, to_search, reference, method.needs)
    else:
        say(WITHOUT_HITS)
        hits = proteins.hits or Hits.unsearched(len(proteins))
        proteins = replace(proteins, hits=replace(hits, searched=np.ones(len(proteins), bool)))
    if not len(to_embed):
        return proteins
    from gograph.esm.embed import ensure_embeddings

    try:
        return ensure_embeddings(proteins, to_embed)
    except WeightsUnavailableError as error:
        if not (can_search and "embeddings" in method.alternatives):
            raise
        say(WITHOUT_VECTORS.format(error))
        return proteins


def rows_to_search(method: Method, proteins: Proteins, rows: Ints) -> Ints:
    """Whose hits `method` still needs to score `rows`, once all that can have a vector have one."""
    if proteins.embeddings and proteins.embeddings.model:
        present = proteins.embeddings.present.copy()
        present[_without_vector(proteins, rows)] = True
        proteins = replace(proteins, embeddings=replace(proteins.embeddings, present=present))
    return unsearched(proteins, method.hit_rows(proteins, rows))


def tool_versions(proteins: Proteins) -> dict[str, str | None]:
    """What this host would search and embed with, for a model of these reference proteins."""
    versions = {"DIAMOND": version() if is_installed() else None, "ESM-2": None}
    if proteins.embeddings and proteins.embeddings.model:
        from gograph.esm.checkpoint import load_esm

        with suppress(WeightsUnavailableError):
            versions["ESM-2"] = load_esm(proteins.embeddings.model).digest
    return versions


def fit_decoy_filter(method: Method, proteins: Proteins) -> DecoyFilter | None:
    """A filter for shuffled sequences, if the method uses vectors and gograph can make more."""
    given, sequences = proteins.embeddings, proteins.sequences
    if not ("embeddings" in method.needs and given and given.model and sequences):
        return None
    real, originals = decoys.training_rows(proteins)
    if not len(originals):
        return None
    from gograph.esm.embed import ensure_embeddings

    shuffled = Sequences.of(decoys.shuffled([sequences[row] for row in originals]))
    table = replace(
        proteins.take(originals), sequences=shuffled, embeddings=given.empty(len(originals))
    )
    try:
        made = ensure_embeddings(table, np.arange(len(table))).embeddings
    except WeightsUnavailableError as error:
        say(f"The model will not recognise shuffled sequences, as none could be embedded: {error}")
        return None
    assert made is not None
    return DecoyFilter.fit(given.vectors[real], made.vectors)


def _without_vector(proteins: Proteins, rows: Ints) -> Ints:
    """The proteins that need a vector for `rows` to be scored, and have a sequence but none."""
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
    return np.flatnonzero(wanted & proteins.sequences.present & ~given.present)


def _rows_to_embed(proteins: Proteins, rows: Ints) -> Ints:
    wanted = _without_vector(proteins, rows)
    if not len(wanted) or (proteins.embeddings and proteins.embeddings.model):
        return wanted
    if np.isin(rows, wanted).all():
        raise GographError(
            "the model was trained on vectors that gograph did not make, so it cannot embed "
            "these proteins; give their vectors, from the same source, as --embeddings"
        )
    say(f"{len(wanted):,} proteins have no vector in --embeddings")
    return rows[:0]

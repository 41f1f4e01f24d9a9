"""A batch of proteins through a model's aspects, into blocks of pairs with their routes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from gograph import metrics
from gograph.annotation.targets import TargetBatch
from gograph.core.arrays import Ints, Strings, padded_blocks
from gograph.core.errors import GographError
from gograph.core.ontology import parse_aspects
from gograph.core.predictions import UNSCORED, Predictions, Routes
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.runs.bundle import Bundle
from gograph.runs.evidence import complete_evidence


def aspects_of(bundle: Bundle, wanted: str | Iterable[str] | None) -> list[str]:
    aspects = parse_aspects(bundle.models if wanted is None else wanted)
    if missing := [aspect for aspect in aspects if aspect not in bundle.models]:
        raise GographError(
            f"the model was trained for {', '.join(bundle.models)} and not for {missing[0]}; "
            f"train one with --aspect {missing[0]}"
        )
    return aspects


def propagated(bundle: Bundle, aspect: str, proteins: Proteins, rows: Ints) -> Scores:
    """The model's scores under the true path rule."""
    return metrics.propagate(bundle.scores(aspect, proteins, rows), bundle.ontology)


def route_names(scores: Scores, proteins: Proteins) -> tuple[Strings, Strings]:
    """Each protein's route, and the id of the protein that it went through, or ""."""
    via = np.full(len(scores), -1) if scores.via is None else scores.via
    return (
        np.where(scores.scored, scores.routes, UNSCORED),
        np.where(scores.scored & (via >= 0), proteins.ids[via], ""),
    )


def scored_blocks(
    bundle: Bundle, batch: TargetBatch, cuts: Mapping[str, float]
) -> Iterator[tuple[Predictions, Routes]]:
    """The pairs at or above each aspect's cut, for every protein of the batch and in its order."""
    known = batch.rows >= 0
    rows = np.where(known, batch.rows, max(batch.rows.max(), 0))  # a stand-in, masked below
    proteins = complete_evidence(bundle.method, batch.proteins, rows, bundle.proteins)
    scores = {aspect: propagated(bundle, aspect, proteins, rows) for aspect in cuts}
    named = {
        aspect: route_names(replace(each, routes=np.where(known, each.routes, "")), batch.proteins)
        for aspect, each in scores.items()
    }
    notes = batch.notes(bundle)
    height = min(each.chunk_rows for each in scores.values())
    for part, positions in padded_blocks(len(rows), height):
        ids = batch.names[part]
        values = {aspect: scores[aspect].compute(positions) for aspect in cuts}
        blocks = ((scores[a].terms, np.asarray(values[a])[: len(ids)], cuts[a]) for a in cuts)
        pairs = Predictions.of(bundle.ontology, ids, batch.proteins.taxa[rows[part]], blocks)
        yield (
            pairs if known[part].all() else pairs.take(known[part][pairs.protein]),
            Routes(
                ids,
                {aspect: routes[part] for aspect, (routes, _) in named.items()},
                {aspect: via[part] for aspect, (_, via) in named.items()},
                notes[part],
            ),
        )

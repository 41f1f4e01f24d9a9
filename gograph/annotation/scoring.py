"""A batch of proteins through a model's aspects, into blocks of pairs with their routes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from gograph import metrics
from gograph.annotation.organisms import Organisms
from gograph.annotation.probability import Probabilities
from gograph.annotation.screening import NOT_A_PROTEIN
from gograph.annotation.targets import TargetBatch
from gograph.core.arrays import Ints, Strings, padded_blocks
from gograph.core.errors import GographError
from gograph.core.ontology import parse_aspects
from gograph.core.predictions import UNSCORED, Predictions, Routes, passing
from gograph.core.proteins import Proteins
from gograph.core.scores import Scores
from gograph.runs.bundle import Bundle
from gograph.runs.evidence import complete_evidence
from gograph.taxonomy.constraints import TaxonConstraints


def aspects_of(bundle: Bundle, wanted: str | Iterable[str] | None) -> list[str]:
    aspects = parse_aspects(bundle.models if wanted is None else wanted)
    if missing := [aspect for aspect in aspects if aspect not in bundle.models]:
        raise GographError(
            f"the model was trained for {', '.join(bundle.models)} and not for {missing[0]}; "
            f"train one with --aspect {missing[0]}"
        )
    return aspects


def possible(scores: Scores, constraints: TaxonConstraints, taxa: Ints) -> Scores:
    """The same scores, with zero for each term that is impossible for its protein's taxon."""
    masks, which = constraints.masks(taxa)
    allowed = ~masks[:, scores.terms]
    if allowed.all():
        return scores

    def compute(positions: Ints) -> ArrayLike:
        return np.asarray(scores.compute(positions)) * allowed[which[positions]]

    return replace(scores, compute=compute)


def propagated(
    bundle: Bundle,
    aspect: str,
    proteins: Proteins,
    rows: Ints,
    constraints: TaxonConstraints | None = None,
    taxa: Ints | None = None,
) -> Scores:
    """The model's scores under the true path rule, and under constraints for the rows' `taxa`.

    Impossible terms go first, so that they lift no ancestor that only they supported.
    """
    scores = bundle.scores(aspect, proteins, rows)
    if constraints is not None and taxa is not None:
        scores = possible(scores, constraints, taxa)
    return metrics.propagate(scores, bundle.ontology)


def route_names(scores: Scores, proteins: Proteins) -> tuple[Strings, Strings]:
    """Each protein's route, and the id of the protein that it went through, or ""."""
    via = np.full(len(scores), -1) if scores.via is None else scores.via
    return (
        np.where(scores.scored, scores.routes, UNSCORED),
        np.where(scores.scored & (via >= 0), proteins.ids[via], ""),
    )


@dataclass(frozen=True, eq=False)
class ScoredBatch:
    """The scores of those targets of a batch that can have any."""

    positions: Ints  # [scored] among the batch's targets
    proteins: Proteins  # with their hits and vectors
    rows: Ints  # [scored]
    scores: dict[str, Scores]  # by aspect, propagated; empty if no target can be scored
    taxa: Ints  # [targets] given or inferred
    routes: Routes  # of all the targets


def score_batch(
    bundle: Bundle, batch: TargetBatch, aspects: Iterable[str], organisms: Organisms
) -> ScoredBatch:
    """Searches, embeds, and sets up the scores, which are computed a block at a time."""
    positions, proteins, taxa = np.flatnonzero(batch.usable), batch.proteins, batch.taxa
    rows, scores = batch.rows[positions], {}
    routes = {aspect: np.full(len(taxa), UNSCORED, object) for aspect in aspects}
    via = {aspect: np.full(len(taxa), "", object) for aspect in routes}
    organisms.expect(taxa)
    notes = batch.notes(bundle)
    if len(rows):
        proteins = complete_evidence(bundle.method, proteins, rows, bundle.proteins)
        if bundle.decoy_filter:
            odd = bundle.decoy_filter.rejects(proteins, rows)
            notes[positions[odd]] = NOT_A_PROTEIN
            positions, rows = positions[~odd], rows[~odd]
    if len(rows):
        taxa[positions] = organisms.taxa_of(proteins, rows)
        for aspect in routes:
            scores[aspect] = propagated(
                bundle, aspect, proteins, rows, organisms.constraints, taxa[positions]
            )
            named = route_names(scores[aspect], proteins)
            routes[aspect][positions], via[aspect][positions] = named
    told = Routes(batch.names, routes, via, notes)
    return ScoredBatch(positions, proteins, rows, scores, taxa, told)


def scored_blocks(
    bundle: Bundle, batch: TargetBatch, cuts: Mapping[str, float], organisms: Organisms
) -> Iterator[tuple[Predictions, Routes]]:
    """The pairs at or above each aspect's cut, for every protein of the batch and in its order."""
    scored = score_batch(bundle, batch, cuts, organisms)
    proteins, rows, given = scored.proteins, scored.rows, batch.taxa
    if not scored.scores:
        yield Predictions.none(bundle.ontology, batch.names, given), scored.routes
        return
    # A block also holds the unusable targets that lie before the next block's first protein.
    starts = np.concatenate([[0], scored.positions[1:], [len(given)]])
    height = min(each.chunk_rows for each in scored.scores.values())
    probabilities = {
        aspect: Probabilities(bundle, aspect, proteins, rows, scores.terms)
        for aspect, scores in scored.scores.items()
    }
    for part, padded in padded_blocks(len(rows), height):
        targets = slice(starts[part[0]], starts[part[-1] + 1])
        empty = Predictions.none(bundle.ontology, batch.names[targets], given[targets])
        empty = replace(empty, clades=scored.taxa[targets])
        blocks = []
        for aspect, scores in scored.scores.items():
            values = np.asarray(scores.compute(padded))[: len(part)]
            pairs = protein, column = passing(bundle.ontology, scores.terms, values, cuts[aspect])
            blocks.append(
                empty.with_pairs(
                    scored.positions[part][protein] - targets.start,
                    scores.terms[column],
                    values[pairs],
                    probabilities[aspect](part, values, pairs),
                    _donors(bundle, aspect, scores.take(part), pairs),
                )
            )
        yield Predictions.joined(blocks).in_order(), scored.routes.take(targets)


def _donors(bundle: Bundle, aspect: str, scores: Scores, pairs: tuple[Ints, Ints]) -> Ints:
    """[pairs] the protein that a route went through, if it is known to have the term; else -1."""
    if scores.via is None:
        return np.full(len(pairs[0]), -1)
    has = bundle.models[aspect].task.train.at(scores.via)[:, scores.terms].toarray()
    return np.where(has[pairs], scores.via[pairs[0]], -1)

"""Every metric of a protocol, for one aspect, in two passes over chunks of proteins.

The first pass finds the scores of the true pairs, and the second counts all pairs against them
and against the thresholds. Chunks are dealt out to the devices, and their counts add up.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from gograph.core.arrays import Bools, Floats, Ints
from gograph.core.ontology import ASPECTS
from gograph.core.progress import progress
from gograph.core.scores import Scores
from gograph.metrics.bootstrap import samples
from gograph.metrics.hierarchy import best_terms, climber, with_ancestors
from gograph.metrics.pairs import (
    ROWS,
    Pairs,
    block_of,
    predicted_pairs,
    true_pairs,
    without,
    without_terms,
)
from gograph.metrics.protocols import Protocol
from gograph.metrics.ranking import RankCounter
from gograph.metrics.results import Assessment
from gograph.metrics.sparse_scores import SparseScores
from gograph.metrics.thresholds import SMALLEST, Sweep, cuts_of
from gograph.metrics.truth import Truth
from gograph.ops.mesh import data_mesh

T = TypeVar("T")

HELD_BYTES = 1 << 30  # chunks past this are made again for the second pass
RESAMPLED_BINS = 255  # score bins for the bootstrap of pair AUPR
MOST_THREADS = 8
_OPTIONAL_CURVES = ("weighted", "structural", "ranked")


class _Chunk(NamedTuple):
    """A block's pairs, as scored and as ranked for pair AUPR."""

    predicted: list[Pairs]
    correct: list[Pairs]
    ranked: list[Pairs]
    ranked_correct: list[Pairs]


@dataclass(eq=False)
class _Chunks:
    """The scores as the protocol sees them: propagated, on the terms that count and are new."""

    scores: Scores | SparseScores
    truth: Truth
    protocol: Protocol
    held: dict[int, _Chunk] = field(default_factory=dict)

    def __post_init__(self) -> None:
        ontology, terms, mode = self.truth.ontology, self.scores.terms, self.protocol.propagation
        self.climb: Callable[[jax.Array], jax.Array] = lambda block: block
        if mode != "none":
            terms = with_ancestors(terms, ontology, roots=self.protocol.roots)
            self.climb = climber(self.scores.terms, terms, ontology, mode)
        # Terms that do not count are cleared where they lie, which saves a copy of every block.
        self.terms, self.uncounted = terms, np.flatnonzero(~np.isin(terms, self.truth.terms))
        self.labels = self.truth.new[:, self.terms]
        self.known = None if self.truth.known is None else self.truth.known[:, self.terms]
        # The rankings by term are in this order: first the terms that have scores, then the rest.
        self.ranked_terms = np.append(self.terms, np.setdiff1d(self.truth.terms, self.terms))
        self.computing = threading.Lock()  # a method's own code need not be safe in threads

    def make(self, start: int) -> tuple[_Chunk, Floats, Floats]:
        """A chunk, and the scores of its true pairs as scored and as ranked."""
        if not len(self.terms):
            return _Chunk([], [], [], []), np.zeros(0, np.float32), np.zeros(0, np.float32)
        block, labels = self.climb(self._given(start)), self.labels[start : start + ROWS]
        if len(self.uncounted):
            block = without_terms(block, self.uncounted)
        if self.known is not None:
            block = without(block, self.known[start : start + ROWS])
        ranked = predicted = predicted_pairs(block)
        ranked_correct, ranked_scores = correct, scores = true_pairs(block, labels)
        if self.protocol.ranked_terms:
            block = best_terms(block, self.protocol.ranked_terms)
            ranked = predicted_pairs(block)
            ranked_correct, ranked_scores = true_pairs(block, labels)
        return _Chunk(predicted, correct, ranked, ranked_correct), scores, ranked_scores

    def _given(self, start: int) -> jax.Array:
        if isinstance(self.scores, SparseScores):
            return self.scores.block(start)
        with self.computing:
            return block_of(self.scores, start)

    def true_scores(self, start: int) -> tuple[Floats, Floats]:
        chunk, scores, ranked_scores = self.make(start)
        arrays = {id(array): array.nbytes for array in jax.tree.leaves(chunk)}
        if sum(arrays.values()) * (start // ROWS) < HELD_BYTES:
            self.held[start] = chunk
        return scores, ranked_scores

    def take(self, start: int) -> _Chunk:
        return self.held.pop(start, None) or self.make(start)[0]


def assess(
    scores: Scores | SparseScores, truth: Truth, protocol: Protocol, resamples: int = 0
) -> Assessment:
    """Measure `scores`, which has one row for each protein of `truth`."""
    return assess_parts(scores, truth, protocol, resamples, np.zeros(len(scores), int))[0]


def assess_parts(
    scores: Scores | SparseScores, truth: Truth, protocol: Protocol, resamples: int, parts: Ints
) -> list[Assessment]:
    """Measure all the proteins and, in the same passes, each part of them.

    `parts` numbers each protein's part, from 0 and with no gaps. The whole comes first in the
    result, and is all of it if there is only one part.
    """
    proteins, chunks, count = len(scores), _Chunks(scores, truth, protocol), parts.max() + 1
    selections = [np.arange(count), *(np.arange(count)[:, None] if count > 1 else ())]
    populations = [np.isin(parts, chosen) for chosen in selections]
    aspect = ASPECTS[truth.ontology.aspects[truth.terms[0]]]
    with progress(f"Evaluating {aspect.upper()}", 2 * proteins) as advance:
        found = _over_chunks(chunks.true_scores, proteins, advance)
        true_scores, ranked_scores = map(np.concatenate, zip(*found, strict=True))
        rankers = _rankers(chunks, true_scores, ranked_scores, parts)
        sweeps = _sweeps(chunks, ranked_scores, _samples(populations, resamples), resamples > 0)

        def tally(start: int) -> dict[str, Any]:
            chunk = chunks.take(start)
            counts: dict[str, Any] = {}
            for name, sweep in sweeps.items():
                pairs = chunk[2:] if name == "ranked" else chunk[:2]
                counts[name] = np.asarray(sweep.sums(start, *pairs), np.float64)
            for name, ranker in rankers.items():
                tiles = chunk.ranked if name == "pairs" else chunk.predicted
                counts[name] = ranker.count(tiles, parts[start : start + ROWS])
            return counts

        sums = reduce(_added, _over_chunks(tally, proteins, advance))
    curves: dict[str, Sequence[Any]] = dict.fromkeys(_OPTIONAL_CURVES, [None] * len(selections))
    curves |= {name: each.curve(sums[name]).split(len(selections)) for name, each in sweeps.items()}
    if protocol.propagation != "none" and not protocol.roots and (rooted := truth.weighted_root()):
        again = assess_parts(scores, rooted, replace(protocol, roots=True), resamples, parts)
        curves["weighted"] = [each.weighted for each in again]

    results, ranked, counts = [], chunks.ranked_terms, truth.training_counts
    for index, (chosen, members) in enumerate(zip(selections, populations, strict=True)):
        # A known pair is in no ranking. It has scored zero, so it only has to leave the totals.
        sizes = np.full(len(ranked), members.sum())
        if truth.known is not None:
            sizes -= (members.astype(np.int64) @ truth.known)[ranked]
        sizes *= np.isin(ranked, truth.terms)
        terms = rankers["terms"].ranks(sums["terms"], sizes, chosen) if "terms" in sums else None
        results.append(
            Assessment(
                protocol,
                **{name: each[index] for name, each in curves.items()},
                pairs=rankers["pairs"].ranks(sums["pairs"], sizes.sum(), chosen),
                terms=terms,
                training_counts=None if counts is None else counts[ranked],
            )
        )
    return results


def _samples(populations: list[Bools], resamples: int) -> Ints:
    """[samples, proteins] each population's own samples, one population after another."""
    counts = np.zeros((len(populations), 1 + resamples, len(populations[0])), np.uint8)
    for own, members in zip(counts, populations, strict=True):
        own[:, members] = samples(int(members.sum()), resamples)
    return np.concatenate(counts)


def _rankers(
    chunks: _Chunks, scores: Floats, ranked_scores: Floats, parts: Ints
) -> dict[str, RankCounter]:
    """True pairs on terms that nothing predicts rank too, with a score of zero."""
    protocol, count = chunks.protocol, parts.max() + 1
    missed = chunks.truth.new[:, chunks.ranked_terms[len(chunks.terms) :]]
    zeros = np.zeros(missed.nnz, np.float32)
    owners = np.append(*(np.repeat(parts, np.diff(m.indptr)) for m in (chunks.labels, missed)))
    rankers = {"pairs": RankCounter.of_pairs(np.append(ranked_scores, zeros), owners, count)}
    if protocol.by_term or protocol.kept_terms:
        columns = np.append(chunks.labels.indices, len(chunks.terms) + missed.indices)
        scores, width = np.append(scores, zeros), len(chunks.ranked_terms)
        rankers["terms"] = RankCounter.of_terms(columns, scores, width, owners, count)
    return rankers


def _sweeps(
    chunks: _Chunks, ranked_scores: Floats, drawn: Ints, resampled: bool
) -> dict[str, Sweep]:
    truth, protocol = chunks.truth, chunks.protocol
    cuts = cuts_of(protocol.thresholds)

    def weighted(weights: Floats) -> Sweep:
        sweep = Sweep(cuts, truth.new @ weights, drawn, weights[chunks.terms])
        if protocol.all_proteins:
            return sweep
        # As in CAFA-evaluator-PK, a protein with no true term of any weight is left out. One whose
        # true terms were all known still has its wrong predictions counted, but is in no average.
        averaged = (sweep.sizes > 0) & (True if truth.eligible is None else truth.eligible)
        return replace(sweep, samples=drawn * (truth.labels @ weights > 0), averaged=averaged)

    plain = replace(weighted(np.ones(len(truth.ontology))), weights=None)
    sweeps = {"plain": plain}
    if truth.accretion is not None:
        sweeps["weighted"] = weighted(truth.accretion)
    if protocol.kept_terms:
        content = np.zeros(len(truth.ontology))
        content[truth.terms] = truth.ontology.information_content(truth.terms)
        sweeps["structural"] = weighted(content)
    if resampled:
        positive = np.sort(np.append(ranked_scores[ranked_scores > 0], np.float32(1)))
        distinct = np.unique(positive)
        values = distinct if len(distinct) <= RESAMPLED_BINS else positive
        quantiles = values[np.arange(RESAMPLED_BINS) * len(values) // RESAMPLED_BINS]
        sweeps["ranked"] = replace(plain, cuts=quantiles.clip(min=SMALLEST))
    return sweeps


def _over_chunks(
    work: Callable[[int], T], proteins: int, advance: Callable[[float], None]
) -> Iterator[T]:
    """`work(start)` for each chunk, in order. A chunk has the same device in every pass."""
    devices = list(data_mesh().devices.flat)

    def on_device(start: int) -> T:
        with jax.default_device(devices[start // ROWS % len(devices)]):
            result = work(start)
        advance(min(ROWS, proteins - start))
        return result

    # XLA scatters on one core, so even a single CPU device gains from several threads.
    with ThreadPoolExecutor(max(len(devices), min(os.cpu_count() or 1, MOST_THREADS))) as pool:
        yield from pool.map(on_device, range(0, proteins, ROWS))


def _added(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    return {name: first[name] + second[name] for name in first}

"""The chance that one term is among a protein's labels, by logistic regression on held-out calls.

The inputs are the call's propagated score, its place in the ontology, the evidence behind the
protein's scores, and the distance from its species to those of training.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from gograph.calibration.novelty import taxon_distance
from gograph.calibration.regression import logistic_regression
from gograph.core.arrays import Bools, Floats, Ints
from gograph.core.proteins import Proteins
from gograph.core.relatives import highest_children, lowest_relative
from gograph.core.scores import Scores
from gograph.core.task import Task

LEAST_SCORE = 0.03  # calls below it are too many, and too seldom read, to learn from
KNOTS = logit([0.1, 0.2, 0.35, 0.5, 0.7, 0.9])  # where the curve of the score's logit may bend
MOST_CALLS = 400_000
PENALTY = 30.0  # on each squared coefficient, in calls; a protein's calls are far from independent
HIGHEST = 0.99  # no held-out set supports a claim of certainty

# Held-out proteins all come from training species unless a method holds out whole clades. The
# effect of distance then cannot be learnt, and stays at this many logits for a whole lineage.
DISTANCE_EFFECT = -1.0
DISTANCE = 0  # its column in `protein_features`

# Proteins held out at random were often annotated along with their homologues, so their calls come
# true more often than a new protein's, even at the same number of labels. This line through the
# logits closes the gap for CAFA3's training proteins that were first annotated in 2014 to 2016.
NOVELTY_SLOPE, NOVELTY_SHIFT = 0.88, {"mf": -0.1, "bp": -0.45, "cc": -0.4}


def protein_features(
    proteins: Proteins, rows: Ints, kinds: Collection[str], hit_rows: Ints, task: Task, clades: Ints
) -> Floats:
    """[rows, features] how much stands behind each protein's scores, on a scale of about 0 to 1.

    Args:
        kinds: The evidence that the method uses.
        hit_rows: The proteins whose hits the method reads.
        task: The task that the method was fitted on.
        clades: The well-sampled clades among its training proteins.
    """
    distance = taxon_distance(proteins.taxa[rows], clades)
    present = [
        getattr(proteins, kind).present[rows] if kind in kinds else np.zeros(len(rows))
        for kind in ("embeddings", "signatures", "network")
    ]
    identity, bits = np.zeros((2, len(rows)))
    if proteins.hits:
        hits = proteins.hits.take(np.where(np.isin(rows, hit_rows), rows, -1))
        hits = hits.where(np.isin(hits.targets, task.train.rows))
        best = hits.offsets[:-1][hits.present]
        identity[hits.present], bits[hits.present] = hits.identity[best] / 100, hits.bits[best]
    columns = (
        np.nan_to_num(distance),
        np.isnan(distance),
        bits > 0,
        identity,
        np.log1p(bits / 50) / 4,
    )
    return np.column_stack([*columns, *present]).astype(np.float32)


class Calls(NamedTuple):
    """Held-out pairs of a protein and a term, to learn from."""

    pairs: Floats  # [calls, features] the score's logit comes first
    proteins: Floats  # [calls, features]
    true: Bools  # [calls]
    weights: Floats  # [calls]


@dataclass(frozen=True, eq=False)
class TermHierarchy:
    """The ontology over the columns of some propagated scores."""

    task: Task
    terms: Ints

    @cached_property
    def parents(self) -> sparse.csr_array:
        return self.task.ontology.parents[self.terms][:, self.terms]

    @cached_property
    def ancestors(self) -> sparse.csr_array:
        return self.task.ontology.ancestors[self.terms][:, self.terms]

    @cached_property
    def rarity(self) -> Floats:
        return -np.log((self.task.train.counts[self.terms] + 1) / (len(self.task.train) + 1))

    def features(self, block: Floats, protein: Ints, column: Ints) -> Iterator[Floats]:
        """[pairs] arrays that describe some cells of a [proteins, terms] block."""
        score = block[protein, column].clip(1e-3, 1 - 1e-3)
        yield (odds := logit(score))
        yield from ((odds - knot).clip(min=0) for knot in KNOTS)
        # A term whose children all score far lower is a different bet from one that a child lifted.
        best_child = highest_children(block, self.parents, *np.nonzero(block >= LEAST_SCORE))
        yield (share := best_child[protein, column] / score)
        yield share * odds
        yield self.rarity[column] / 4
        yield self.rarity[column] * odds / 4
        yield score / block.max(axis=1, initial=1e-3)[protein]


def held_out_calls(
    scores: Scores, labels: sparse.csr_array, features: Floats, weights: Floats, task: Task
) -> Iterator[Calls]:
    """From propagated scores, and the same proteins' labels, features and importance weights."""
    graph, truth = TermHierarchy(task, scores.terms), labels[:, scores.terms]
    for positions, padded in scores.chunks():
        block = np.asarray(padded)[: len(positions)]
        protein, column = np.nonzero((block >= LEAST_SCORE) & ~task.ontology.roots[scores.terms])
        pairs = np.column_stack(list(graph.features(block, protein, column))).astype(np.float32)
        true, at = truth[positions].toarray()[protein, column], positions[protein]
        yield Calls(pairs, features[at], true, weights[at])


class Calibration(NamedTuple):
    """A fitted model of one aspect."""

    coefficients: Floats  # the intercept, the pairs' features, the proteins', and those × the score
    centre: Floats  # [protein features] their mean among the held-out calls
    clades: Ints  # the well-sampled clades of training

    @classmethod
    def fit(cls, parts: Iterable[Calls], clades: Ints) -> "Calibration | None":
        """None if the held-out calls are all right or all wrong, or if there are none."""
        calls = Calls._make(map(np.concatenate, zip(*parts, strict=True)))
        if len(np.unique(calls.true)) < 2:
            return None
        kept = np.random.default_rng(0).permutation(len(calls.true))[:MOST_CALLS]
        pairs, proteins, true, weights = Calls._make(column[kept] for column in calls)
        centre = np.average(proteins, axis=0, weights=weights)
        centred = proteins - centre
        design = np.column_stack([np.ones(len(true)), pairs, centred, centred * pairs[:, :1]])
        prior = np.zeros(design.shape[1])
        prior[1 + pairs.shape[1] + DISTANCE] = DISTANCE_EFFECT
        return cls(logistic_regression(design, true, weights, PENALTY, prior), centre, clades)

    def for_new_proteins(self, aspect: str) -> "Calibration":
        """This calibration, which was fitted on proteins held out at random, made less hopeful."""
        coefficients = NOVELTY_SLOPE * self.coefficients
        coefficients[0] += NOVELTY_SHIFT[aspect]
        return self._replace(coefficients=coefficients)

    def probabilities(
        self, graph: TermHierarchy, block: Floats, features: Floats, protein: Ints, column: Ints
    ) -> Floats:
        """[pairs] for cells of a propagated block. A cell's ancestors must be among the cells.

        No term's probability exceeds a parent's.
        """
        pairs = graph.features(block, protein, column)
        count = len(self.centre)
        shifts, slopes = (
            self.coefficients[-2 * count :].reshape(2, count) @ (features - self.centre).T
        )
        total = next(pairs) * (self.coefficients[1] + slopes[protein])
        total += self.coefficients[0] + shifts[protein]
        for coefficient, values in zip(self.coefficients[2 : -2 * count], pairs, strict=True):
            total += coefficient * values
        own = np.ones_like(block)
        own[protein, column] = expit(total).clip(max=HIGHEST)
        return lowest_relative(own, graph.ancestors, protein, column)

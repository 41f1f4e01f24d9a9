"""The true path rule: scores passed up the ontology."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jax import Array, lax
from jax import numpy as jnp
from jax.typing import ArrayLike

from gograph.core.arrays import Ints, offsets_of, spans
from gograph.core.errors import unknown
from gograph.core.ontology import Ontology
from gograph.core.scores import Scores

MODES = ("max", "fill")
FAN = 4  # children that a parent takes in one step


class Climb(NamedTuple):
    """Steps that each update some parents from `FAN` children apiece, deepest parents first.

    The steps have one shape, so they run as one small loop however deep the ontology is. The
    index one past the last term is a spare row of zeros, for padding.
    """

    parents: Ints  # [steps, width]
    children: Ints  # [steps, FAN, width]


def with_ancestors(terms: Ints, ontology: Ontology, *, roots: bool = False) -> Ints:
    """The terms and everything above them, ascending; roots that are not among them if asked."""
    above = np.unique(ontology.ancestors[terms].indices)
    return above if roots else np.union1d(terms, above[~ontology.roots[above]])


def plan_climb(terms: Ints, ontology: Ontology) -> Climb:
    """The steps over `terms`, which hold their own ancestors, as positions among them."""
    spare, width = len(terms), 64 if jax.default_backend() == "cpu" else 1024
    below = ontology.parents[terms][:, terms].T.tocsr()
    counts = np.diff(below.indptr)
    tiles = -(-counts // FAN)
    children = np.full(tiles.sum() * FAN, spare, np.int32)
    children[spans(offsets_of(tiles)[:-1] * FAN, counts)] = below.indices
    parents = np.repeat(np.arange(spare), tiles)

    # A step never mixes depths, so a child is final before any parent reads it.
    height = ontology.depth.max() - ontology.depth[terms][parents]
    order, sizes = np.argsort(height, kind="stable"), np.bincount(height)
    starts = offsets_of(-(-sizes // width)) * width
    slots = spans(starts[:-1], sizes)
    climb = Climb(np.full(starts[-1], spare, np.int32), np.full((starts[-1], FAN), spare, np.int32))
    climb.parents[slots], climb.children[slots] = parents[order], children.reshape(-1, FAN)[order]
    return Climb(
        climb.parents.reshape(-1, width), climb.children.reshape(-1, width, FAN).swapaxes(1, 2)
    )


def climb_up(given: Array, climb: Climb, mode: str) -> Array:
    """Propagate [terms + 1, proteins] scores. Term-major, so that a step moves whole rows."""

    def step(values: Array, at: Climb) -> tuple[Array, None]:
        best = values[at.children[0]]
        for children in at.children[1:]:
            best = jnp.maximum(best, values[children])
        if mode == "fill":
            best = jnp.where(given[at.parents] > 0, 0, best)
        return values.at[at.parents].max(best), None

    return lax.scan(step, given, climb)[0]


def propagate(scores: Scores, ontology: Ontology, mode: str = "max") -> Scores:
    """Scores over the terms and their ancestors, roots apart.

    Under `max` a term takes the highest score at or below it. Under `fill` a term keeps its own
    score, and only one that has none takes its best child's.
    """
    if mode not in MODES:
        raise unknown("propagation", mode, MODES)
    terms = with_ancestors(scores.terms, ontology)
    climb, columns = plan_climb(terms, ontology), np.searchsorted(terms, scores.terms)

    def compute(positions: Ints) -> Array:
        return _propagated(scores.compute(positions), columns, climb, len(terms), mode)

    return replace(scores, terms=terms, compute=compute)


@partial(jax.jit, static_argnames=("terms", "mode"))
def _propagated(block: ArrayLike, columns: Ints, climb: Climb, terms: int, mode: str) -> Array:
    given = jnp.zeros((terms + 1, jnp.shape(block)[0]), jnp.float32)
    return climb_up(given.at[columns].set(jnp.transpose(block)), climb, mode)[:-1].T

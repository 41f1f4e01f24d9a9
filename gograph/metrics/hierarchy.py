"""Reshaping scores: up the ontology, as the true path rule asks, or down to the best few."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jax import Array, lax
from jax import numpy as jnp

from gograph.core.arrays import Ints, offsets_of, spans
from gograph.core.errors import unknown
from gograph.core.ontology import Ontology
from gograph.core.scores import Scores
from gograph.metrics.pairs import transposed

MODES = ("max", "fill")
FAN = 4  # children that a parent takes in one step


class Steps(NamedTuple):
    """Each step raises some parents to `FAN` children apiece, the deepest parents first.

    The steps have one shape, so they run as one small loop however deep the ontology is. They
    are padded by repeating entries, which changes no maximum.
    """

    parents: Ints  # [steps, width] uint32
    children: Ints  # [steps, FAN, width] uint32


def propagate(
    scores: Scores, ontology: Ontology, mode: str = "max", *, roots: bool = False
) -> Scores:
    """Scores over the terms and their ancestors; the roots only if asked for.

    Under `max` a term takes the highest score at or below it. Under `fill` a term keeps its own
    score, and only one that has none takes its best child's.
    """
    terms = with_ancestors(scores.terms, ontology, roots=roots)
    climb = climber(scores.terms, terms, ontology, mode)
    return replace(
        scores, terms=terms, compute=lambda at: transposed(climb(transposed(scores.compute(at))))
    )


def with_ancestors(terms: Ints, ontology: Ontology, *, roots: bool = False) -> Ints:
    """The terms and everything above them, ascending. Roots are added only if asked for."""
    reached = np.zeros(len(ontology), bool)
    reached[ontology.ancestors[terms].indices] = True
    reached &= roots | ~ontology.roots
    reached[terms] = True
    return np.flatnonzero(reached)


def climber(given: Ints, terms: Ints, ontology: Ontology, mode: str) -> Callable[[Array], Array]:
    """Propagates [given, proteins] to [terms, proteins]; `terms` adds the ancestors of `given`."""
    if mode not in MODES:
        raise unknown("propagation", mode, MODES)
    columns = None if len(given) == len(terms) else np.searchsorted(terms, given)
    steps = _plan(terms, ontology)
    return lambda block: _climb(block, columns, steps, len(terms), mode)


def _plan(terms: Ints, ontology: Ontology) -> Steps:
    width = 64 if jax.default_backend() == "cpu" else 1024
    below = ontology.parents[terms][:, terms].T.tocsr()
    children = below.indices[_whole_tiles(np.diff(below.indptr), FAN)].reshape(-1, FAN)
    parents = np.repeat(np.arange(len(terms)), -(-np.diff(below.indptr) // FAN))
    # A step never mixes depths, so a child is final before any parent reads it.
    height = ontology.depth.max() - ontology.depth[terms][parents]
    order = np.argsort(height, kind="stable")[_whole_tiles(np.bincount(height), width)]
    return Steps(
        parents[order].reshape(-1, width).astype(np.uint32),
        children[order].reshape(-1, width, FAN).swapaxes(1, 2).astype(np.uint32, order="C"),
    )


def _whole_tiles(lengths: Ints, tile: int) -> Ints:
    """Indices into ragged rows that fill each row up to whole tiles with its own last entry."""
    offsets, filled = offsets_of(lengths), -(-lengths // tile) * tile
    return np.minimum(spans(offsets[:-1], filled), np.repeat(offsets[1:] - 1, filled))


@partial(jax.jit, static_argnames=("terms", "mode"))
def _climb(given: Array, columns: Ints | None, steps: Steps, terms: int, mode: str) -> Array:
    if columns is not None:
        given = jnp.zeros((terms, given.shape[1]), given.dtype).at[columns].set(given)

    def step(values: Array, at: Steps) -> tuple[Array, None]:
        best = values.at[at.children[0]].get(mode="promise_in_bounds")
        for children in at.children[1:]:
            best = jnp.maximum(best, values.at[children].get(mode="promise_in_bounds"))
        if mode == "fill":
            best = jnp.where(given.at[at.parents].get(mode="promise_in_bounds") > 0, 0, best)
        return values.at[at.parents].max(best, mode="promise_in_bounds"), None

    return lax.scan(step, given, steps)[0] if len(steps.parents) else given


@partial(jax.jit, static_argnames="count")
def best_terms(block: Array, count: int) -> Array:
    """[terms, proteins] with zeros for all but each protein's best; ties go to the earlier term."""
    if count >= len(block):
        return block
    scores, columns = lax.top_k(block.T, count)
    return jnp.zeros_like(block).at[columns, jnp.arange(block.shape[1])[:, None]].set(scores)

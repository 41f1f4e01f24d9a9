"""Picks each protein's candidate terms, and gathers every opinion of them for the fusion."""

from collections.abc import Collection, Iterator

import jax
import numpy as np
from scipy import sparse

from gograph.core.arrays import Floats, Ints, padded_blocks
from gograph.core.proteins import Proteins
from gograph.core.scores import block_height
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.best.label_transfer import largest, scaled, voters
from gograph.methods.best.model import CandidateFeatures
from gograph.methods.best.stacking import Candidates
from gograph.methods.ensemble import ComponentScores
from gograph.methods.knn import hit_weights, training_labels

CANDIDATES_A_LABEL = 5  # for each label of an average training protein
TYPICAL_BITS = 200
PSEUDOCOUNT = 20  # proteins with the overall frequencies, added to every species
# In the blend, where a component counts 1. The prior decides only among terms that nothing backs.
VOTE_WEIGHT, PRIOR_WEIGHT = 0.2, 0.02

_top = jax.jit(jax.lax.top_k, static_argnames="k")


def term_priors(task: Task, whole: Task, taxa: Ints) -> State:
    """Each term's frequency in every species, and how many candidates a protein gets.

    The species and the count come from `whole`, the task that `task` is part of, so that the
    fusion's inputs are laid out alike for both.
    """
    species, labels = np.setdiff1d(taxa[whole.train.rows], [0]), training_labels(task)
    members = (taxa[task.train.rows] == species[:, None]).astype(np.float32)
    overall = labels.mean(axis=0)
    own = (members @ labels + PSEUDOCOUNT * overall) / (members.sum(axis=1)[:, None] + PSEUDOCOUNT)
    return {
        "species": np.concatenate([[0], species]),
        "priors": np.vstack([overall, own], dtype=np.float32),
        "candidates": np.array([CANDIDATES_A_LABEL * whole.train.matrix.nnz // len(whole.train)]),
    }


class CandidateGenerator:
    """A function from positions among `rows` to their candidates.

    Votes go by `filled`, in which new proteins have borrowed evidence; the context, by `proteins`,
    so that the fusion can tell what is a protein's own.
    """

    def __init__(
        self,
        state: State,
        components: ComponentScores,
        task: Task,
        proteins: Proteins,
        filled: Proteins,
        rows: Ints,
        evidence: Collection[str],
    ) -> None:
        self.components, self.labels, self.priors = (
            components,
            training_labels(task),
            state["priors"],
        )
        self.count = min(int(state["candidates"][0]), len(task.terms))
        self.rows, self.voters = rows, voters(task, filled, evidence)
        self.hits = hit_weights(task, proteins, rows) if "hits" in evidence else None
        species = proteins.taxa[rows, None] == state["species"]
        self.species = species.argmax(axis=1)  # 0, like an unknown one, for a species not seen
        amounts = []
        if "network" in evidence and (network := proteins.network):
            amounts += [network.present[rows], np.log1p(np.diff(network.offsets)[rows]) / 3]
        for kind in ("signatures", "embeddings"):
            if kind in evidence:
                amounts.append(getattr(proteins, kind).present[rows])
        flags = self.species[:, None] == np.arange(len(state["species"]))
        self.context = np.column_stack([flags, *amounts])

    def _weights(self, positions: Ints) -> Iterator[sparse.csr_array]:
        """[positions, training proteins] for each vote."""
        for weights_of in self.voters.values():
            yield weights_of(self.rows[positions])
        if self.hits is not None:
            bits = self.hits[positions] / np.float32(TYPICAL_BITS)
            yield from (bits, bits.power(4))  # all the homologues, and chiefly the closest

    def __call__(self, positions: Ints) -> Candidates:
        blocks = self.components.blocks(positions)
        context = [self.context[positions]]
        blend = PRIOR_WEIGHT * self.priors[self.species[positions]]
        weight = np.full(len(positions), PRIOR_WEIGHT, np.float32)
        for block, scores in zip(blocks, self.components.members.values(), strict=True):
            blend += block
            weight += scores.routes[positions] != ""
        votes = []
        for weights in self._weights(positions):
            total = weights.sum(axis=1)
            shares = scaled(weights, total)
            votes.append(shares @ self.labels)
            cast = votes[-1].tocoo()
            blend[cast.row, cast.col] += VOTE_WEIGHT * cast.data
            weight += VOTE_WEIGHT * (total > 0)
            # How much weight stands behind the vote, and how many equal voters it amounts to.
            effective = (total > 0) / shares.power(2).sum(axis=1).clip(1e-6)
            context += [total > 0, np.log1p(total) / 3, np.log1p(effective) / 2]
            context.append(np.log1p(largest(weights)) / 2)
        top, columns = jax.device_get(_top(blend, k=self.count))

        def chosen(block: Floats) -> Floats:
            return np.take_along_axis(block, columns, axis=1)

        component_scores = [*map(chosen, blocks), *(chosen(vote.toarray()) for vote in votes)]
        priors = self.priors[0][columns], self.priors[self.species[positions, None], columns]
        features = CandidateFeatures(
            np.stack(component_scores, axis=-1),
            np.stack(priors, axis=-1),
            (top / weight[:, None]).clip(max=1),
            np.column_stack(context).astype(np.float32),
        )
        return Candidates(columns, features)

    def everyone(self) -> Candidates:
        count = len(self.species)
        blocks = padded_blocks(count, block_height(count, len(self.components.terms)))
        return Candidates.joined([self(padded).take(slice(len(real))) for real, padded in blocks])

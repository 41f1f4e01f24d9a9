"""Each protein's likeliest terms, with everything that the fusion sees about each of them."""

from collections.abc import Collection, Iterator

import jax
import numpy as np
from scipy import sparse

from gograph.calibration.novelty import new_protein_weights
from gograph.calibration.probability import protein_features
from gograph.core.arrays import Floats, Ints, padded_blocks
from gograph.core.proteins import Proteins
from gograph.core.relatives import highest_children, lowest_relative
from gograph.core.scores import block_height
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.best.clades import memberships, smallest_group, term_frequencies
from gograph.methods.best.label_transfer import largest, same_protein_rows, scaled, voters
from gograph.methods.best.model import CandidateFeatures
from gograph.methods.best.stacking import Candidates
from gograph.methods.ensemble import ComponentScores
from gograph.methods.knn import hit_weights, training_labels
from gograph.methods.ranker import top_terms

CANDIDATES_A_LABEL = 5  # for each label of an average training protein
TYPICAL_BITS = 200
# Candidates are ranked by a blend in which each component weighs 1. The prior's weight is so low
# that it only orders the terms that nothing else speaks for.
VOTE_WEIGHT, PRIOR_WEIGHT = 0.2, 0.02


def term_priors(task: Task, taxa: Ints, species: Ints, lineage: bool) -> State:
    """Each term's frequency among newly annotated proteins, overall and in each of `species`.

    `species` starts with 0, which stands for all. One that has no training protein is replaced by
    -1, so that its proteins count as those of any species that training never saw.
    """
    member = memberships(taxa, species[1:], lineage)
    weights = new_protein_weights(task.train.matrix, task.ontology, task.aspect)
    return {
        "species": np.where(np.append(True, member.any(axis=0)), species, -1),
        "priors": term_frequencies(training_labels(task), weights, member),
    }


class CandidateGenerator:
    """A function from positions among `rows` to their candidates.

    In `imputed`, new proteins have the signatures and edges of their best hit, and the votes use
    those. `proteins` has only their own, and tells the fusion which evidence was imputed.
    """

    def __init__(
        self,
        state: State,
        components: ComponentScores,
        task: Task,
        proteins: Proteins,
        imputed: Proteins,
        rows: Ints,
        evidence: Collection[str],
        lineage: bool,
        hierarchy: bool,
    ) -> None:
        self.components, self.labels = components, training_labels(task)
        self.priors = state["priors"].astype(np.float32, copy=False)
        self.count = min(int(state["candidates"][0]), len(task.terms))
        self.rows, self.voters = rows, voters(task, imputed, evidence)
        self.parents = task.ontology.parents[task.terms][:, task.terms] if hierarchy else None
        self.hits = self.donors = None
        if "hits" in evidence:
            self.hits = hit_weights(task, proteins, rows)
            trained = np.isin(np.arange(len(proteins)), task.train.rows)
            self.donors = proteins.hits_of(rows).best(trained)

        member = memberships(proteins.taxa[rows], state["species"][1:], lineage)
        self.species = smallest_group(member)
        context = [self.species == 0, member]
        if "network" in evidence and (network := proteins.network):
            context += [network.present[rows], np.log1p(network.lengths[rows]) / 3]
        for kind in ("signatures", "embeddings"):
            if kind in evidence:
                context.append(getattr(proteins, kind).present[rows])
        if lineage:
            hit_rows, clades = rows if "hits" in evidence else rows[:0], state["well_sampled"]
            context.append(2 * protein_features(proteins, rows, (), hit_rows, task, clades))
        if "labels" in evidence:
            same = same_protein_rows(proteins, rows, "hits" in evidence)
            others = sorted(task.other_aspects)
            context += [np.isin(same, task.other_aspects[aspect].rows) for aspect in others]
        self.context = np.column_stack(context)

    @staticmethod
    def count_for(task: Task) -> int:
        return int(CANDIDATES_A_LABEL * task.train.matrix.nnz // len(task.train))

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
        for block, member in zip(blocks, self.components.members.values(), strict=True):
            blend += block
            weight += member.routes[positions] != ""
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
        blend /= weight[:, None]
        top, columns = jax.device_get(top_terms(blend, self.count))

        def chosen(block: Floats) -> Floats:
            return np.take_along_axis(block, columns, axis=1)

        scores = [*map(chosen, blocks), *(chosen(vote.toarray()) for vote in votes)]
        if self.parents is not None:
            cells = np.repeat(np.arange(len(columns)), self.count), columns.ravel()
            scores.append(lowest_relative(blend, self.parents, *cells).reshape(columns.shape))
            scores.append(chosen(highest_children(blend, self.parents, *cells)))
        priors = self.priors[0][columns], self.priors[self.species[positions, None], columns]
        features = CandidateFeatures(
            np.stack(scores, axis=-1),
            np.stack(priors, axis=-1),
            top.clip(max=1),
            np.column_stack(context).astype(np.float32),
        )
        return Candidates(columns, features)

    def everyone(self) -> Candidates:
        count = len(self.rows)
        blocks = padded_blocks(count, block_height(count, len(self.components.terms)))
        return Candidates.joined(
            [self(padded).take(np.arange(len(real))) for real, padded in blocks]
        )

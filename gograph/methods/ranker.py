"""Learning to rank: the ensemble of GOLabeler, NetGO and DeepGraphGO-LTR."""

from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from scipy.special import expit

from gograph.core.arrays import Floats, Ints
from gograph.core.errors import GographError
from gograph.core.proteins import Proteins
from gograph.core.ranges import COUNT, DEPTH, POSITIVE, ROUNDS, SEED, check_ranges
from gograph.core.scores import Scores
from gograph.core.task import Task
from gograph.methods.base import State
from gograph.methods.ensemble import ComponentScores, Ensemble
from gograph.training.context import FitContext

FOLDS = 5
ALL = "all"  # the ranker that learnt from every fold


@partial(jax.jit, static_argnames="count")
def top_terms(scores: ArrayLike, count: int) -> tuple[jax.Array, jax.Array]:
    """Each protein's `count` highest [proteins, terms] scores, and their columns.

    They come best first, and of equal scores the earlier column does.
    """
    scores = jnp.asarray(scores)
    return jax.lax.top_k(scores, min(count, scores.shape[1]))


class CandidatePairs(NamedTuple):
    """Candidate pairs of a protein and a term, ordered by protein."""

    proteins: Ints  # [pairs]
    terms: Ints  # [pairs] places in the components' terms
    features: Floats  # [pairs, components] each component's score


def candidates(components: ComponentScores, positions: Ints, count: int) -> CandidatePairs:
    """The terms among any component's top `count`; `proteins` are places in `positions`."""
    width, members = len(components.terms), components.members.values()
    blocks = [scores.compute(positions) for scores in members]
    places = [np.searchsorted(components.terms, scores.terms) for scores in members]
    tops = jax.device_get([top_terms(block, count) for block in blocks])
    cells = [
        (np.arange(len(positions))[:, None] * width + own[columns])[values > 0]
        for own, (values, columns) in zip(places, tops, strict=True)
    ]
    proteins, terms = np.divmod(np.unique(np.concatenate(cells)), width)
    features = []
    for own, block in zip(places, blocks, strict=True):
        columns = np.full(width, -1)
        columns[own] = np.arange(len(own))
        features.append(np.asarray(block)[proteins, columns[terms]] * (columns[terms] >= 0))
    return CandidatePairs(proteins, terms, np.stack(features, axis=1))


@dataclass(frozen=True)
class Ranker(Ensemble):
    """LambdaMART over the components' scores, with one query a protein.

    The components are fitted on the training proteins and the ranker on the validation
    proteins, so it sees them as they behave on new ones. A validation protein is then scored by
    a ranker that learnt from the other folds only, which keeps validation figures, and the
    thresholds chosen on them, free of its own labels.
    """

    candidates: int = 30  # terms that each component puts forward for a protein
    trees: int = 100
    depth: int = 3
    shrinkage: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        if find_spec("xgboost") is None:
            raise GographError(
                "learning to rank needs XGBoost; run `pip install 'gograph[ranker]'`"
            )
        check_ranges(
            self, candidates=COUNT, trees=ROUNDS, depth=DEPTH, shrinkage=POSITIVE, seed=SEED
        )
        for name, method in self.components.items():
            if isinstance(method, Ensemble):
                raise GographError(
                    f"component {name!r} learns from the validation proteins, on which the ranker "
                    "needs held-out scores; give its own components instead"
                )

    def fit(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        valid = task.valid.where(np.isin(task.valid.rows, self.validation_rows(task, proteins)))
        if len(valid) < FOLDS:
            raise GographError(
                f"the ranker learns from validation proteins, but {task.aspect} has only "
                f"{len(valid)}; prepare a split with more, or leave the aspect out"
            )
        state = self.fit_components(task, proteins, context)
        components = self.component_scores(state, task, proteins, valid.rows)
        parts = []
        for positions, padded in components.chunks():
            pairs = candidates(components, padded, self.candidates)
            real = pairs.proteins < len(positions)
            parts.append((padded[pairs.proteins[real]], pairs.terms[real], pairs.features[real]))
        pairs = CandidatePairs(*map(np.concatenate, zip(*parts, strict=True)))
        true = valid.matrix[:, components.terms].toarray()[pairs.proteins, pairs.terms]
        if not true.any():
            raise GographError(
                f"no component proposes a true {task.aspect} term for any validation protein, so "
                "there is nothing to learn from; check the coverage that `prepare` printed"
            )
        folds = np.random.default_rng(self.seed).permutation(len(valid)) % FOLDS
        examples = {str(fold): folds[pairs.proteins] != fold for fold in range(FOLDS)}
        rankers = {
            name: self._learn(pairs.features[kept], true[kept], pairs.proteins[kept])
            for name, kept in (examples | {ALL: slice(None)}).items()
        }
        return state | {"rows": valid.rows, "folds": folds, "rankers": rankers}

    def _learn(self, features: Floats, true: Floats, queries: Ints) -> Ints:
        """A booster, as the bytes of XGBoost's own binary JSON."""
        import xgboost

        settings = {
            "objective": "rank:pairwise",
            "max_depth": self.depth,
            "learning_rate": self.shrinkage,
            # Few proteins teach it, and no component's higher score should count against a term.
            "monotone_constraints": (1,) * features.shape[1],
            "seed": self.seed,
            "nthread": 1,  # the trees are tiny, and waiting threads stall a busy machine
        }
        pairs = xgboost.DMatrix(features, true, qid=queries, nthread=1)
        booster = xgboost.train(settings, pairs, self.trees)
        return np.frombuffer(booster.save_raw(), np.uint8)

    def predict(self, state: State, task: Task, proteins: Proteins, rows: Ints) -> Scores:
        import xgboost

        components = self.component_scores(state, task, proteins, rows)
        chosen = np.full(len(proteins), FOLDS)
        chosen[state["rows"]] = state["folds"]
        boosters: list[Any] = [
            xgboost.Booster(model_file=bytearray(state["rankers"][name]))
            for name in (*map(str, range(FOLDS)), ALL)
        ]

        def compute(positions: Ints) -> Floats:
            pairs = candidates(components, positions, self.candidates)
            ranker = chosen[rows[positions]][pairs.proteins]
            block = np.zeros((len(positions), len(components.terms)), np.float32)
            for index in np.unique(ranker):
                own = ranker == index
                margins = boosters[index].inplace_predict(pairs.features[own])
                block[pairs.proteins[own], pairs.terms[own]] = expit(margins)
            return block

        return Scores(components.terms, components.routes, compute, components.via)

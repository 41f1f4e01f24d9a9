"""The base of every method that is built from other methods."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Self

import numpy as np

from gograph.core.arrays import Bools, Floats, Ints, Strings, padded_blocks, strings
from gograph.core.errors import GographError
from gograph.core.proteins import EVIDENCE, Proteins
from gograph.core.scores import Scores, block_height
from gograph.core.task import Task
from gograph.methods.base import Method, State
from gograph.training.context import FitContext


@dataclass(frozen=True, eq=False)
class ComponentScores:
    """Several components' scores for the same proteins, over one vocabulary."""

    terms: Ints  # [terms] ascending; each component's terms are among them
    members: dict[str, Scores]

    @property
    def routes(self) -> Strings:
        """What scored each protein, as in "blast-knn + naive" or "all but net-knn"."""
        scored = np.stack([scores.scored for scores in self.members.values()], axis=1)
        kinds, kind = np.unique(scored, axis=0, return_inverse=True)
        names = strings(self.members)

        def route(flags: Bools) -> str:
            if flags.sum() <= max(2, len(flags) // 2):
                return " + ".join(names[flags])
            return "all components" if flags.all() else f"all but {' and '.join(names[~flags])}"

        return strings(map(route, kinds))[kind.ravel()]

    @property
    def via(self) -> Ints | None:
        """The protein that the first component to go through one went through."""
        vias = [scores.via for scores in self.members.values() if scores.via is not None]
        return reduce(lambda via, other: np.where(via < 0, other, via), vias) if vias else None

    def in_memory(self) -> "ComponentScores":
        return ComponentScores(
            self.terms, {name: each.in_memory() for name, each in self.members.items()}
        )

    def chunks(self) -> Iterator[tuple[Ints, Ints]]:
        """Positions, and the same padded to one length, as `Scores.chunks` goes through them."""
        count = len(self.routes)
        return padded_blocks(count, block_height(count, len(self.terms)))

    def blocks(self, positions: Ints) -> list[Floats]:
        """Each component's [positions, terms] scores; zero for a term that it does not know."""
        return [self._widened(scores, positions) for scores in self.members.values()]

    def _widened(self, scores: Scores, positions: Ints) -> Floats:
        block = np.asarray(scores.compute(positions))
        if len(scores.terms) == len(self.terms):
            return block
        wide = np.zeros((len(positions), len(self.terms)), np.float32)
        wide[:, np.searchsorted(self.terms, scores.terms)] = block
        return wide


@dataclass(frozen=True)
class Ensemble(Method):
    """Fits its components on the training proteins; a subclass says how their scores combine.

    `runs` names finished runs to stand as components. `runs.reuse` checks them, puts their
    settings among `components`, and hands their states over in the `FitContext`. From then on they
    are like any other component, so the saved model does not refer to them.
    """

    components: dict[str, Method] = field(default_factory=dict)
    runs: dict[str, str] = field(default_factory=dict)  # component name -> run folder

    @property
    def needs(self) -> frozenset[str]:
        return frozenset().union(*(method.needs for method in self.components.values()))

    @property
    def residues_read(self) -> int | None:
        return min(
            filter(None, (part.residues_read for part in self.components.values())), default=None
        )

    def resolve(self, proteins: Proteins) -> Method:
        components = {
            name: method if name in self.runs else method.resolve(proteins)
            for name, method in self.components.items()
        }
        return replace(self, components=components)

    def evidence_to_save(self, proteins: Proteins) -> Proteins:
        parts = [super().evidence_to_save(proteins)]
        parts += [method.evidence_to_save(proteins) for method in self.components.values()]
        kept: dict[str, Any] = {
            kind: next((found for part in parts if (found := getattr(part, kind))), None)
            for kind in EVIDENCE
        }
        return replace(proteins, **kept)

    def hit_rows(self, proteins: Proteins, rows: Ints) -> Ints:
        parts = (method.hit_rows(proteins, rows) for method in self.components.values())
        return reduce(np.union1d, parts, super().hit_rows(proteins, rows))

    def training_hit_rows(self, task: Task, proteins: Proteins) -> Ints:
        fitted = (method for name, method in self.components.items() if name not in self.runs)
        parts = (method.training_hit_rows(task, proteins) for method in fitted)
        return reduce(np.union1d, parts, task.train.rows[:0])

    def without_runs(self) -> Self:
        """The same ensemble with every component fitted afresh, those of inner ensembles too."""
        components = {
            name: method.without_runs() if isinstance(method, Ensemble) else method
            for name, method in self.components.items()
        }
        return replace(self, components=components, runs={})

    def validation_rows(self, task: Task, proteins: Proteins) -> Ints:
        rows = task.valid.rows
        if "hits" not in self.needs:
            for method in self.components.values():
                rows = np.intersect1d(rows, method.validation_rows(task, proteins))
        return rows

    def fit_components(self, task: Task, proteins: Proteins, context: FitContext) -> State:
        """`{"components": {name: state}}`, which the ensemble's own state extends."""
        if not self.components:
            raise GographError("the ensemble is empty; give it `components` or `runs`")
        states = {
            name: context.finished[self.runs[name], task.aspect]
            if name in self.runs
            else method.fit(task, proteins, context.part(component=name))
            for name, method in self.components.items()
        }
        return {"components": states}

    def component_scores(
        self, state: State, task: Task, proteins: Proteins, rows: Ints
    ) -> ComponentScores:
        """Every component's scores for `rows`, in the order of the components' names."""
        states = state.get("components", {})  # a state with no arrays leaves no trace when saved
        members = {
            name: self.components[name].predict(states.get(name, {}), task, proteins, rows)
            for name in sorted(self.components)
        }
        return ComponentScores(task.terms, members)

"""One protein's terms under several predictors, beside its truth."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gograph.core.arrays import Floats
from gograph.core.errors import GographError
from gograph.core.scores import Scores
from gograph.data.coverage import examples
from gograph.evaluation.benchmark import Benchmark
from gograph.metrics.hierarchy import propagate
from gograph.metrics.results import Assessment
from gograph.metrics.sparse_scores import SparseScores
from gograph.metrics.thresholds import cuts_of


@dataclass(eq=False)
class CaseStudy:
    """A predictor calls a term if its score reaches the threshold of that predictor's Fmax."""

    benchmark: Benchmark
    protein: str
    # By aspect and predictor: [ontology terms] scores, and the least score that is a call.
    _scores: dict[str, dict[str, tuple[Floats, float]]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        targets, row = self.benchmark.targets, self.benchmark.find(self.protein)
        self._positions = {
            aspect: np.flatnonzero(each.rows == row)
            for aspect, each in targets.items()
            if row in each.rows
        }
        if not self._positions:
            scored = examples(self.benchmark.ids[next(iter(targets.values())).rows])
            raise GographError(
                f"{self.protein} is not among the proteins that are scored, such as {scored}; "
                "choose one of those, or another --split or --subset"
            )

    def add(self, name: str, aspect: str, scores: Scores | SparseScores, whole: Assessment) -> None:
        """Keep a predictor's scores for the protein, as the protocol sees them."""
        if aspect not in self._positions:
            return
        ontology, protocol = self.benchmark.ontology, self.benchmark.protocol
        own = Scores.of(scores.terms, scores.take(self._positions[aspect]).dense())
        if protocol.propagation != "none" and len(own.terms):
            own = propagate(own, ontology, protocol.propagation, roots=protocol.roots)
        values = np.zeros(len(ontology), np.float32)
        values[own.terms] = own.dense()[0]
        cut = cuts_of(protocol.thresholds)[whole.plain.f[0].argmax()]
        self._scores.setdefault(aspect, {})[name] = values, cut

    def result(self) -> dict[str, Any]:
        aspects = {aspect: self._aspect(aspect) for aspect in self._positions}
        return {"id": self.protein, "aspects": aspects}

    def _aspect(self, aspect: str) -> dict[str, Any]:
        """The true terms from general to specific, and then the wrong calls likewise."""
        ontology, scores = self.benchmark.ontology, self._scores[aspect]
        truth = self.benchmark.targets[aspect].truth.take(self._positions[aspect])
        true, counted = truth.new.toarray()[0], np.isin(np.arange(len(ontology)), truth.terms)
        known = counted & (False if truth.known is None else truth.known.toarray()[0])
        calls = {name: counted & ~known & (values >= cut) for name, (values, cut) in scores.items()}
        shown = np.flatnonzero(true | np.any(list(calls.values()), axis=0))
        return {
            "known": ontology.ids[known].tolist(),
            "f1": {
                name: float(2 * (called & true).sum() / max(called.sum() + true.sum(), 1))
                for name, called in calls.items()
            },
            "terms": [
                {
                    "term": ontology.ids[term],
                    "name": ontology.names[term],
                    "true": bool(true[term]),
                    "scores": {name: float(values[term]) for name, (values, _) in scores.items()},
                    "called_by": [name for name, called in calls.items() if called[term]],
                }
                for term in shown[np.lexsort((ontology.depth[shown], ~true[shown]))]
            ],
        }

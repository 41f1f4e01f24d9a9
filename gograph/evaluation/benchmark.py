"""Targets and rules that any number of predictors are measured on."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from gograph.core.arrays import Bools, Ints, Strings
from gograph.core.errors import GographError
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.progress import say
from gograph.core.scores import Scores
from gograph.data.coverage import examples
from gograph.data.gather import Finder
from gograph.evaluation.labels import find_terms
from gograph.evaluation.predictors import ListPredictor, ModelPredictor, Predictor
from gograph.evaluation.targets import KNOWLEDGE, AspectTargets
from gograph.metrics.assessment import assess, assess_parts
from gograph.metrics.hierarchy import with_ancestors
from gograph.metrics.protocols import Protocol
from gograph.metrics.results import Assessment
from gograph.metrics.sparse_scores import SparseScores
from gograph.metrics.thresholds import narrowed

Scorer: TypeAlias = Callable[[str], Scores | SparseScores]  # an aspect's targets' scores
WHOLE = ""  # the name of the group that holds all of an aspect's targets


@dataclass(frozen=True, eq=False)
class Benchmark:
    ontology: Ontology
    protocol: Protocol
    ids: Strings  # [proteins]
    find: Finder
    targets: dict[str, AspectTargets]  # by aspect
    population: dict[str, str]  # the `split` and `subset` that the targets are, where they apply
    breakdown: dict[str, dict[str, Bools]] = field(default_factory=dict)  # by aspect and name
    lack_of_hits: str = ""  # why the breakdown has no groups by homology
    model_scores: Callable[[ModelPredictor, str], Scores] | None = None

    def scorer(self, predictor: Predictor) -> Scorer:
        """A list of predictions is read at once, and a model is run an aspect at a time."""
        if isinstance(predictor, ListPredictor):
            return self._listed(predictor).__getitem__
        model_scores = self.model_scores
        assert model_scores is not None
        return lambda aspect: model_scores(predictor, aspect)

    def assess(
        self, scores: Scores | SparseScores, aspect: str, resamples: int
    ) -> dict[str, Assessment]:
        """Of all the targets, as `WHOLE`, and then of each group of them."""
        targets, protocol = self.targets[aspect], self.protocol
        knowledge = np.zeros(len(scores), int) if targets.knowledge is None else targets.knowledge
        present, parts = np.unique(knowledge, return_inverse=True)
        whole, *apart = assess_parts(scores, targets.truth, protocol, resamples, parts)
        groups = dict(zip(np.array(KNOWLEDGE)[present], apart or [whole], strict=True))
        results = {WHOLE: whole} | {name: groups[name] for name in targets.groups}
        # A breakdown has many groups that overlap, so each takes its own passes and fewer metrics.
        for name, members in self.breakdown.get(aspect, {}).items():
            chosen = np.flatnonzero(members)
            truth = replace(targets.truth.take(chosen), accretion=None)
            fewer = replace(protocol, by_term=False)
            results[name] = assess(scores.take(chosen), truth, fewer, resamples)
        return results

    def _listed(self, predictor: ListPredictor) -> dict[str, SparseScores]:
        """Each aspect's predictions for its own targets."""
        rows, ontology, protocol = predictor.read(), self.ontology, self.protocol
        found = np.fromiter(map(self.find, rows.protein_ids), np.int32)
        wanted = np.unique(np.concatenate([each.rows for each in self.targets.values()]))
        if not (matched := len(np.intersect1d(found, wanted))):
            raise GographError(
                f"{predictor} shares no protein with the truth: it has "
                f"{examples(rows.protein_ids)}, and the truth has {examples(self.ids[wanted])}; "
                "use one kind of id in both, and predict for the proteins that are scored"
            )
        share = f"{matched:,} of {len(wanted):,} true proteins"
        say(f"{predictor}: {len(rows.score):,} rows, for {share}")
        protein = found[rows.protein]
        term = find_terms(predictor, rows.term_ids, rows.term, ontology)
        coded = pa.array(rows.score).dictionary_encode()
        score = narrowed(coded.dictionary.to_numpy(), protocol.thresholds)[coded.indices]
        aspect_of = np.append(ontology.aspects, np.int8(-1))[term]

        listed = {}
        for aspect, targets in self.targets.items():
            position = np.full(len(self.ids) + 1, -1, np.int32)  # the last is for unknown proteins
            position[targets.rows] = np.arange(len(targets.rows))
            chosen = np.flatnonzero((aspect_of == ASPECTS.index(aspect)) & (position >= 0)[protein])
            given = term[chosen]
            terms: Ints = np.flatnonzero(np.bincount(given))
            if protocol.propagation != "none":  # so that a block is made once, at its final height
                terms = with_ancestors(terms, ontology, roots=protocol.roots)
            column = np.zeros(len(ontology), np.int32)
            column[terms] = np.arange(len(terms))
            pairs = position[protein[chosen]], column[given], score[chosen]
            scores = SparseScores.of(len(targets.rows), terms, *pairs)
            listed[aspect] = scores.capped(protocol.max_terms) if protocol.max_terms else scores
        return listed


def cafa6_score(results: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """CAFA 6's figure, from each aspect's results: the mean weighted Fmax of the groups in all."""
    groups = (each["groups"].get(name) for each in results for name in KNOWLEDGE)
    figures = [group["weighted_fmax"] for group in groups if group]
    return {"score": sum(figures) / len(figures), "groups": len(figures)}

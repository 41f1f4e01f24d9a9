"""The page that sums up a set of predictions: coverage, routes, GO slim and a searchable table."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gograph.core.arrays import Floats, Ints
from gograph.core.files import PathLike
from gograph.core.ontology import ASPECTS, Ontology
from gograph.core.predictions import UNSCORED, Predictions, Routes, precision_at
from gograph.report.page import write_page

ASPECT_NAMES = {"mf": "Molecular function", "bp": "Biological process", "cc": "Cellular component"}
SLIM_TERMS = 12  # shown for each aspect


@dataclass(frozen=True)
class AspectSummary:
    key: str
    name: str
    cut: float
    precision: float
    scored: int
    annotated: int  # proteins with a term
    specific: int  # pairs
    routes: Counter[str]
    slim: list[tuple[str, str, int]]  # id, name, proteins


class ProteomeReport:
    """Gathers blocks of predictions. It keeps only their most specific pairs, so it stays small.

    `cuts` and `precision` (validation precision at 0, 0.01, …, 1) are by aspect.
    """

    def __init__(
        self, ontology: Ontology, cuts: Mapping[str, float], precision: Mapping[str, Floats]
    ) -> None:
        self.ontology, self.cuts, self.precision = ontology, cuts, precision
        self.proteins_with = np.zeros(len(ontology), np.int64)
        self.blocks: list[Predictions] = []
        self.routes: list[Routes] = []

    def add(self, block: Predictions, routes: Routes) -> None:
        least = np.array([self.cuts.get(aspect, 0) for aspect in ASPECTS], np.float32)
        block = block.take(block.score >= least[block.aspect])
        self.proteins_with += np.bincount(block.term, minlength=len(self.ontology))
        self.blocks.append(block.specific().by_aspect())
        self.routes.append(routes)

    def write(self, path: PathLike, source: str, method: str) -> None:
        counts = np.concatenate([block.counts for block in self.blocks])
        write_page(
            path,
            "proteome.html",
            source=source,
            method=method,
            release=self.ontology.release,
            proteins=len(counts),
            scored=sum(int(block.scored.sum()) for block in self.routes),
            annotated=int(counts.any(axis=1).sum()),
            noted=sum(int(((block.notes != "") & block.scored).sum()) for block in self.routes),
            has_slim=self.ontology.slim.any(),
            aspects=[self._summary(key, counts[:, ASPECTS.index(key)]) for key in self.cuts],
            unscored=UNSCORED,
            data=self._table(counts),
        )

    def _summary(self, aspect: str, counts: Ints) -> AspectSummary:
        ontology, cut = self.ontology, self.cuts[aspect]
        routes = Counter(route for block in self.routes for route in block.routes[aspect])
        terms = ontology.terms_of(aspect)
        broad = ontology.slim if ontology.slim.any() else ontology.depth == 1
        terms = terms[broad[terms] & (self.proteins_with[terms] > 0)]
        terms = terms[np.argsort(-self.proteins_with[terms], kind="stable")][:SLIM_TERMS]
        return AspectSummary(
            key=aspect,
            name=ASPECT_NAMES[aspect],
            cut=cut,
            precision=float(precision_at(self.precision[aspect], np.array([cut], np.float32))[0]),
            scored=len(counts) - routes[UNSCORED],
            annotated=int((counts > 0).sum()),
            specific=int(counts.sum()),
            routes=routes,
            slim=[(ontology.ids[t], ontology.names[t], int(self.proteins_with[t])) for t in terms],
        )

    def _table(self, counts: Ints) -> dict[str, Any]:
        """Columns for the page's script, which draws only the rows in view.

        Terms come with their parents, ancestors first, so that a search for a broad term can
        find the proteins below it.
        """
        ontology = self.ontology
        terms = np.flatnonzero(self.proteins_with)
        terms = terms[np.argsort(ontology.depth[terms], kind="stable")]
        number = np.zeros(len(ontology), np.int32)
        number[terms] = np.arange(len(terms))
        routes = [np.concatenate([b.routes[key] for b in self.routes]) for key in self.cuts]
        names = sorted(set().union(*routes))
        codes = {name: code for code, name in enumerate(names)}
        scores = np.concatenate([block.score for block in self.blocks])
        return {
            "aspects": [key.upper() for key in self.cuts],
            "precision": [self.precision[key].astype(float).round(2).tolist() for key in self.cuts],
            "termIds": ontology.ids[terms].tolist(),
            "termNames": ontology.names[terms].tolist(),
            "termAspects": [list(self.cuts).index(ASPECTS[a]) for a in ontology.aspects[terms]],
            "termParents": ontology.parents[terms][:, terms].tolil().rows.tolist(),
            "routeNames": names,
            "routes": [[codes[name] for name in column] for column in routes],
            "proteins": [name for block in self.routes for name in block.ids],
            "notes": [note for block in self.routes for note in block.notes],
            "counts": counts.sum(axis=1).tolist(),
            "terms": number[np.concatenate([block.term for block in self.blocks])].tolist(),
            "scores": scores.astype(float).round(4).tolist(),
        }
